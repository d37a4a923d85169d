import copy
import shutil
from pathlib import Path

import napari
import numpy as np
import pytest
from PIL import Image

import napari_composition as nc
from napari_composition.pipeline.corrections import CORRECTIONS
from napari_composition.pipeline.inputs import AXES, HINTS
from napari_composition.registry import forms_of

PLUGIN = "napari-composition"
SAVED = Path(__file__).parents[1] / "saved_runs" / "format-1"
OTHER_TASKS = [
    *("cluster", "similarity", "detect", "find_irregular", "segment_at", "segment_video"),
    *("describe_video", "cluster_videos", "compare_videos", "detect_action"),
    *("irregular_behaviour", "dehaze", "deblur", "upscale"),
]


def test_the_reader_gives_the_layers_without_a_widget(model):
    layers = {layer.name: layer for layer in model.open(SAVED / "settings.json", plugin=PLUGIN)}
    assert layers["masks"].data.sum((1, 2)).tolist() == [681, 177, 844]
    assert layers["hints"].data.sum((1, 2)).tolist() == [0, 204, 0]
    assert [name for name, layer in layers.items() if layer.visible] == ["images", "masks", "hints"]
    assert np.asarray(layers["affinities"].data[0]).any()
    assert copy.deepcopy(layers["masks"].metadata)["saved_run"] == str(SAVED)


@pytest.fixture(scope="module")
def released_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    shutil.unpack_archive(SAVED.with_name("format-1-other-tasks.tar.xz"), folder, filter="data")
    return folder


@pytest.mark.parametrize("name", OTHER_TASKS)
def test_every_form_goes_on_from_a_saved_run(
    name, released_runs, model, open_widget, wait, settle, scripted
):
    saved, widget = nc.load(released_runs / name), open_widget(forms_of(name)[0].name)
    widget.pages[name].layer_buttons.setChecked(True)
    widget.open_saved_run(saved.folder)
    wait(lambda: "Opened the run" in widget.status.note.text())
    assert settle(widget) is None and widget.task.name == name
    widget.run()
    result = settle(widget)
    assert result, widget.status.note.text()
    # Format 1 does not say which masks are corrected, so all that differs now counts as that.
    wanted = saved.inputs | {at: result.inputs[at] for at in {CORRECTIONS} & {*saved.task.inputs}}
    assert (result.inputs, result.settings) == (wanted, saved.settings)
    assert not any("[" in layer.name for layer in model.layers)
    inputs, settings = scripted(widget)
    assert (inputs | {AXES: saved.inputs[AXES]}, settings) == (wanted, saved.settings)
    for table in widget.tables.values():
        widget.tabs.setCurrentWidget(table)
        settle(widget)
        assert table.model.rowCount() > 0


def test_showing_an_inner_layer_runs_in_the_background(model, widget, wait, settle, monkeypatch):
    widget.open_saved_run(SAVED)
    wait(lambda: "Opened the run" in widget.status.note.text())
    assert (
        widget.form.read().masks.threshold == 0.4
        and widget.pickers[HINTS].layer is model.layers["hints"]
    )
    monkeypatch.setattr(type(nc.load(SAVED)), "rerun", None)  # which would freeze the window
    model.layers["affinities"].visible = True
    wait(lambda: widget.session.result)
    result = settle(widget)
    assert np.asarray(model.layers["affinities"].data[0]).any() and result.hints[1].sum() == 204


def test_corrections_in_a_saved_run_outlive_a_rerun(model, widget, wait, settle, tmp_path):
    run = shutil.copytree(SAVED, tmp_path / "run")
    Image.new("L", (85, 56), 255).save(run / "masks" / "lawn.png")
    widget.open_saved_run(run)
    wait(lambda: "Opened the run" in widget.status.note.text())
    widget.form.controls["masks.smoothness"].value = 2
    assert not settle(widget).masks[1].all()
    assert model.layers["masks (saved)"].data[1, :56].all()
    model.layers["masks (saved)"].visible, model.layers["masks"].visible = True, False
    assert widget.result_on_view().masks[1].all()


def test_in_a_window_the_widget_opens_with_the_run(display, wait):
    viewer = napari.Viewer()
    try:
        viewer.open(SAVED / "settings.json", plugin=PLUGIN)
        wait(lambda: viewer.window.dock_widgets)
        [widget] = viewer.window.dock_widgets.values()
        assert widget.form.read().seed == 3 and widget.pickers[HINTS].layer is not None
        assert viewer.dims.current_step[-3] == 0 and "affinities" in widget.layer_buttons.buttons
    finally:
        viewer.close()


def test_hints_still_count_after_an_export_over_the_open_run(widget, wait, settle, tmp_path):
    widget.open_saved_run(run := shutil.copytree(SAVED, tmp_path / "run"))
    wait(lambda: "Opened the run" in widget.status.note.text())
    for _ in range(2):
        widget.run()
        assert settle(widget).hints[1].sum() == 204
        widget.session.result.save(run, overwrite=True)


def test_corrections_stay_while_nothing_is_changed(model, widget, wait, settle, tmp_path):
    run = shutil.copytree(SAVED, tmp_path / "run")
    Image.new("L", (85, 56), 255).save(run / "masks" / "lawn.png")
    widget.open_saved_run(run)
    wait(lambda: "Opened the run" in widget.status.note.text())
    model.layers["masks"].data[0] = 0
    widget.exports.export(run, overwrite=True)
    wait(lambda: "Exported" in widget.status.note.text())
    widget.run()
    settle(widget)
    assert model.layers["masks"].data[1, :56].all() and "masks (saved)" not in model.layers
    assert [nc.load(run).layer("masks", index).mean() for index in (0, 1)] == [0, 1]


def test_one_runs_hints_do_not_steer_the_next(
    model, widget, wait, settle, cup_folder, cups, tmp_path
):
    strokes = np.zeros(cups["galaxies"][1].shape, np.uint8)
    strokes[5:9, 5:9] = 1
    hinted = nc.cosegment(cup_folder, hints=[strokes, None, None, None]).save(tmp_path / "hinted")
    plain = nc.cosegment(cup_folder).save(tmp_path / "plain")
    widget.layer_buttons.setChecked(True)
    for run, by_reader in ((hinted, False), (plain, True), (hinted, True), (plain, False)):
        widget.status.say("")
        if by_reader:
            model.open(run / "settings.json", plugin=PLUGIN)
            widget.claim_saved_run()
        else:
            widget.open_saved_run(run)
        wait(lambda: "Opened the run" in widget.status.note.text())
        widget.run()
        assert (settle(widget).hints[0] is not None) == (run is hinted)
        names = [layer.name for layer in model.layers]
        assert names == ["images", "masks", "hints"][: 2 + (run is hinted)]


def test_export_says_what_will_go_and_keeps_what_was_painted(
    model, widget, wait, settle, cup_folder, tmp_path, monkeypatch
):
    from qtpy.QtWidgets import QMessageBox

    def export():
        widget.status.say("")
        widget.exports.export(run)
        wait(lambda: "Exported" in widget.status.note.text())

    def agree(box):
        asked.append((box.text(), box.detailedText()))
        return QMessageBox.StandardButton.Yes

    asked, run = [], nc.cosegment(cup_folder).save(tmp_path / "run")
    monkeypatch.setattr(QMessageBox, "exec", agree)
    (cup_folder / "wall.png").unlink()
    widget.picker.choose_paths([cup_folder])
    widget.layer_buttons.setChecked(True)
    widget.run()
    settle(widget)
    model.layers["masks"].data[0] = 1
    export()
    assert "no such files (2): instances/wall.tif, masks/wall.png" in asked[0][0]
    assert "masks/lawn.png" in asked[0][1] and not (run / "kept").exists()

    painted = (run / "masks" / "galaxies.png").read_bytes()
    model.layers["masks"].data[0] = 0
    export()
    assert "own work (3): corrections.npz, instances/galaxies.tif" in asked[1][0]
    assert (run / "kept" / "masks" / "galaxies.png").read_bytes() == painted


def test_the_widget_finds_moved_images(widget, wait, cup_folder, tmp_path):
    run = nc.cosegment(cup_folder).save(tmp_path / "run")
    moved = cup_folder.rename(tmp_path / "moved")
    widget.open_saved_run(run)
    wait(lambda: "Not found" in widget.status.note.text())
    widget.open_saved_run(run, moved)
    wait(lambda: "Change a setting" in widget.status.note.text())
    assert widget.session.source.read().images[0].path.parent == moved
