"""The Segment video widget, over a time-lapse layer and over a file."""

import numpy as np
import pytest
import tifffile

from napari_composition.formats.video_files import USUAL_RATE, write_video
from napari_composition.pipeline.inputs import HINTS
from napari_composition.samples.videos import passers_by


@pytest.fixture(scope="module")
def clip():
    return tuple(each[18:24] for each in passers_by(32, (90, 150)))


@pytest.fixture
def widget(open_widget):
    return open_widget("segment_video")


def test_stages_lie_on_the_time_axis_and_a_click_shows_the_voters(widget, model, clip, settle):
    model.add_image(clip[0], scale=(5, 2, 2))
    widget.run()
    result = settle(widget)
    for name in ("superpixels", "motion", "saliency", "descriptors", "matches", "puzzle", "masks"):
        layer = model.layers[name]
        assert (layer.data.shape[:3], tuple(layer.scale)) == (clip[1].shape, (5, 2, 2))
        assert np.ptp(np.asarray(layer.data[3])) > 0
    assert np.abs(np.asarray(model.layers["puzzle"].data[3], int) - clip[0][3]).mean() < 30
    model.layers["consensus"].visible = True
    assert model.layers["consensus"].data.shape == (11, *clip[1].shape)
    assert np.array_equal(model.layers["masks"].data, result.masks)

    row, column = np.argwhere(clip[1][3, :45]).mean(0)
    widget.explain.explain((15, 2 * row, 2 * column))
    settle(widget)
    assert "frame 3 is object" in widget.explain.note.text()
    assert widget.explain.cards.count() >= 2


def test_a_file_takes_hints_and_exports_painted_masks(widget, model, clip, settle, tmp_path):
    widget.layer_buttons.setChecked(True)
    write_video(tmp_path / "clip.mp4", clip[0], USUAL_RATE)
    widget.picker.choose_paths([tmp_path / "clip.mp4"])
    widget.run()
    assert not settle(widget).masks[1][80, 10]
    widget.pickers[HINTS].add_button.click()
    widget.pickers[HINTS].layer.paint((1, 80, 10), 1)
    assert settle(widget).masks[1][80, 10]
    model.layers["masks"].data[2] = 1
    widget.exports.export(tmp_path / "out")
    settle(widget)
    assert tifffile.imread(tmp_path / "out" / "masks.tif").all((1, 2)).tolist().index(True) == 2


def test_time_and_depth_together_are_refused(widget, model, settle):
    model.add_image(np.random.default_rng(0).random((3, 2, 32, 32)))
    widget.run()
    assert settle(widget) is None
    assert "3 x 2 planes" in widget.status.note.text()
