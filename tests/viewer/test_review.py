"""Correcting and reviewing in a widget."""

import csv
from itertools import chain, count

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from PIL import Image

import napari_composition as nc
from napari_composition.formats.files import read_pixels
from napari_composition.pipeline.corrections import CORRECTIONS
from napari_composition.pipeline.inputs import HINTS
from napari_composition.pipeline.model import MODEL
from napari_composition.tasks.cosegment.widget import _explain
from napari_composition.viewer.layers.drawing import draw

STEPS = ("paint", "erase", "number", "accept", "tune", "add", "export", "reopen")
FOLDERS = count()


def on_screen(widget, name, index):
    return np.array(widget.session.frame.crop(widget.viewer.layers[name].data, index))


def show_instances(widget, settle):
    if not widget.layer_buttons.buttons["instances"].isChecked():
        widget.layer_buttons.buttons["instances"].click()
    settle(widget)
    return widget.viewer.layers["instances"]


@settings(
    max_examples=2,
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.sampled_from(STEPS), min_size=6, max_size=9), st.integers(0, 999))
@example(["paint", "add", "number", "accept", "reopen", "erase", "tune"], 0)
def test_no_edit_is_lost_and_the_screen_and_the_files_agree(
    widget, cups, settle, wait, tmp_path, steps, seed
):
    rng, model, folder = np.random.default_rng(seed), widget.viewer, tmp_path / str(next(FOLDERS))
    small = {name: picture[::2, ::2] for name, (picture, _) in cups.items()}
    wanted, locked, spare = {}, {}, sorted(small)
    model.layers.clear()
    folder.mkdir()
    widget.layer_buttons.setChecked(True)

    def add():
        if spare:
            name = spare.pop()  # it sorts before the others, and so moves them
            Image.fromarray(small[name]).save(folder / f"{name}.png")
        widget.picker.choose_paths([folder])
        widget.run()

    def export():
        show_instances(widget, settle)
        widget.exports.export(run := tmp_path / str(next(FOLDERS)))
        wait(lambda: (run / "settings.json").exists())
        settle(widget)
        with (run / "measurements.csv").open(encoding="utf-8-sig") as file:
            rows = [
                (at["image"], int(at["label"]), float(at["area"])) for at in csv.DictReader(file)
            ]
        expected = []
        for index, name in enumerate(widget.session.result.names):
            labels = on_screen(widget, "instances", index)
            assert np.array_equal(read_pixels(run / "instances" / f"{name[:-4]}.tif"), labels)
            mask = read_pixels(run / "masks" / name) > 0
            assert np.array_equal(mask, on_screen(widget, "masks", index) > 0)
            areas = np.bincount(labels.ravel())
            expected += [(name, at, areas[at]) for at in np.flatnonzero(areas[1:]) + 1]
        assert rows == expected
        return run

    add(), add()
    for step in steps:
        settle(widget)
        images = widget.session.frame.images
        index = int(rng.integers(len(images)))
        name, shape = images[index].name, images[index].shape
        if step in ("paint", "erase", "number"):
            layer = show_instances(widget, settle) if step == "number" else model.layers["masks"]
            before, layer.brush_size = on_screen(widget, layer.name, index), 25
            value = {"paint": rng.integers(1, 4), "erase": 0, "number": 40}[step]
            layer.paint((index, *rng.integers(shape)), int(value))
            changed = on_screen(widget, layer.name, index) != before
            wanted.setdefault(name, np.full(shape, -1))[changed] = value > 0
            locked.pop(name, None)
        elif step == "accept":
            widget.session.frame.go_to(model, index)
            locked[name] = on_screen(widget, "masks", index)
            widget.review.accept()
        elif step == "tune":
            widget.form.controls["masks.threshold"].value = round(rng.uniform(0.2, 0.8), 2)
        elif step == "add":
            add()
        elif step == "export":
            export()
        else:
            run = export()
            model.layers.clear()
            widget.open_saved_run(run)
            wait(lambda: widget.session.saved)

        settle(widget)
        for index, item in enumerate(widget.session.frame.images):
            mask, own = on_screen(widget, "masks", index), wanted.get(item.name)
            assert own is None or np.array_equal((mask > 0)[own >= 0], own[own >= 0])
            assert np.array_equal(mask, locked.get(item.name, mask))
    export()
    assert not any("edited" in layer.metadata for layer in model.layers)


def test_undo_takes_back_a_stroke_a_click_and_an_emptying(ran, settle):
    layer, before = ran.viewer.layers["masks"], ran.session.result.outlines(0)
    row = int(np.argwhere(before.mask).mean(0)[0])
    layer.data_setitem((np.zeros(100, int), np.full(100, row), np.arange(100)), 0)
    settle(ran)
    ran.review.clicked_at((0, 3, 3))
    assert on_screen(ran, "masks", 0)[3, 3] and settle(ran).mask(0)[3, 3]
    ran.review.mark_empty()
    assert not settle(ran).mask(0).any()
    for _ in range(3):
        layer.undo()
        settle(ran)
    assert not any(ran.session.result.corrections)
    layer.redo()
    assert not settle(ran).mask(0)[row, :100].any()


def test_review_goes_to_the_most_doubtful_image_and_counts_down(ran, settle, scripted):
    ran.tabs.setCurrentWidget(ran.review)
    order, frame = settle(ran).review_order(), ran.session.frame
    frame.go_to(ran.viewer, order[2])
    ran.review.buttons["A"].click()
    assert frame.on_view(ran.viewer) == order[0] and ran.review.left.text() == "3 of 4 left"
    ran.review.buttons["S"].click()
    assert frame.on_view(ran.viewer) == order[1]
    assert settle(ran).accepted.nonzero()[0].tolist() == [order[2]]
    assert scripted(ran)[0][CORRECTIONS] == ran.session.result.corrections


def test_painting_survives_a_hint_elsewhere_and_a_new_widget(ran, open_widget, cup_folder, settle):
    ran.viewer.layers["masks"].paint((0, 5, 5), 1)
    ran.pickers[HINTS].add_button.click()
    ran.pickers[HINTS].layer.paint((1, 10, 10), 2)
    assert settle(ran).mask(0)[5, 5]
    other = open_widget("cosegment")
    other.picker.choose_paths([cup_folder])
    other.run()
    assert settle(other).mask(0)[5, 5]


def test_corrections_of_images_that_leave_are_set_aside_and_come_back(ran, cup_folder, settle):
    ran.viewer.layers["masks"].paint((0, 5, 5), 1)
    for paths in (sorted(cup_folder.iterdir())[1:], [cup_folder]):
        ran.picker.choose_paths(paths)
        ran.run()
        result = settle(ran)
        assert ran.viewer.layers["masks (edited)"].data[0, 5, 5]
    assert result.mask(0)[5, 5]


def test_painting_on_the_masks_of_clusters_is_exported(open_widget, cup_folder, settle, tmp_path):
    widget = open_widget("cluster")
    widget.layer_buttons.setChecked(True)
    widget.picker.choose_paths([cup_folder])
    widget.cosegment_button.click()
    settle(widget)
    widget.viewer.layers["masks"].paint((0, 5, 5), 1)
    widget.exports.export(tmp_path / "run")
    settle(widget)
    assert nc.load(tmp_path / "run").layer("masks", 0)[5, 5]
    assert read_pixels(next((tmp_path / "run").glob("cluster_*/masks/galaxies.png")))[5, 5]


@pytest.mark.parametrize("name", ["cosegment", "cluster", "find_irregular"])
def test_the_button_applies_a_run_and_every_layer_can_be_drawn(
    name, open_widget, cup_folder, settle, wait
):
    widget, (new, *old) = open_widget(name), sorted(cup_folder.iterdir())
    widget.layer_buttons.setChecked(True)
    widget.picker.choose_paths(old)
    widget.run()
    first = settle(widget)
    widget.picker.choose_paths([new])
    widget.pickers[MODEL].button.click()
    wait(lambda: widget.session.result is not first)
    result = settle(widget)
    assert result.names == [new.name] and result.inputs[MODEL] == first.model()
    for view in chain.from_iterable(result.views.values()):
        assert np.asarray(draw(view, widget.session.frame).data).size
    if name == "cosegment":
        assert "earlier run" in _explain(result, 0, (90, 70))[1][1][1]
