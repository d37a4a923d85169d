"""The Cluster and Similarity widgets, and the choice between images and videos."""

import numpy as np
import pytest

import napari_composition as nc
from napari_composition.formats.video_files import USUAL_RATE, write_video
from napari_composition.tasks.similarity.inputs import QUERY

STACK = np.random.default_rng(0).integers(0, 255, (26, 32, 48), np.uint8)


def test_one_button_sorts_and_masks(model, open_widget, cup_folder, settle):
    widget = open_widget("cluster")
    widget.layer_buttons.setChecked(True)
    widget.picker.choose_paths([cup_folder])
    widget.form.controls["clusters.count"].value = 1
    widget.cosegment_button.click()
    masks = settle(widget).masks
    assert model.layers["masks"].data.sum() == sum(map(np.sum, masks)) > 0


def test_the_image_on_view_becomes_the_query(model, open_widget, cup_folder, settle, scripted):
    model.open(sorted(cup_folder.iterdir()), stack=True, plugin="napari")
    widget = open_widget("similarity")
    model.dims.set_point(0, 2)
    widget.pickers[QUERY].button.click()
    settle(widget)
    result = settle(widget)
    assert result.values[QUERY] == 2 and np.asarray(model.layers["bits saved"].data[2]).max() > 0
    assert scripted(widget)[0].by_name["images"] == tuple(result.images[i] for i in (2, 0, 1, 3))


def test_the_input_picks_the_form_and_the_user_may_switch(model, open_widget, tmp_path):
    widget = open_widget("cluster")

    def form():
        (name,) = (name for name, button in widget.form_buttons.items() if button.isChecked())
        assert [page.task.name for page in widget.pages.values() if not page.isHidden()] == [name]
        return name

    first = model.add_image(STACK)
    assert form() == "cluster"
    widget.picker.axes.box.choose("TYX")
    assert form() == "cluster_videos"
    widget.form_buttons["cluster"].click()
    model.add_points()
    assert form() == "cluster"
    model.layers.selection = {first, model.add_image(STACK[::-1])}
    assert form() == "cluster_videos"
    model.add_image(STACK[0])
    assert form() == "cluster"
    for name in "ab":
        write_video(tmp_path / f"{name}.mp4", STACK[..., None].repeat(3, 3), USUAL_RATE)
    widget.picker.choose_paths([tmp_path])
    assert form() == "cluster_videos" and len(widget.picker.source.read().images) == 52
    (path := tmp_path / "mine.json").write_text(nc.ClusterSettings(seed=5).to_json())
    widget.load_settings(path)
    assert form() == "cluster" and widget.form.read().seed == 5


@pytest.mark.parametrize(("sample", "form"), [("search", "detect_action"), ("hearts", "detect")])
def test_a_sample_picks_its_form_and_brings_its_inputs(model, open_widget, settle, sample, form):
    widget = open_widget("detect")
    model.open_sample("napari-composition", sample)
    assert widget.task.name == form
    widget.page.run = widget.check_anew
    widget.run_sample()
    settle(widget)
    assert widget.status.note.text().endswith("Press Run.")


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("cluster", "at least two images"),
        ("detect", "Choose a template"),
        ("segment_at", "no point yet"),
        ("segment_video", "single frame"),
    ],
)
def test_run_is_off_where_it_could_only_fail(model, open_widget, settle, name, missing):
    model.add_image(STACK[0])
    settle(widget := open_widget(name))
    assert missing in widget.status.note.text() and not widget.status.run_button.isEnabled()


def test_run_comes_back_with_what_was_missing(model, open_widget, settle):
    model.add_image(STACK[:2])
    widget = open_widget("cluster")
    for count in (3, 2):
        widget.form.controls["clusters.count"].value = count
        settle(widget)
        is_offered = "Press Run" in widget.status.note.text()
        assert is_offered == widget.status.run_button.isEnabled() == (count == 2)
