"""Videos in the calls that also take images."""

import numpy as np
import pytest
from napari.components import ViewerModel

import napari_composition as nc
from napari_composition.formats.video_lists import is_video, listed_videos
from napari_composition.samples.actions import ACTIONS, exercise


@pytest.fixture(scope="module")
def clips():
    return [exercise(action, 1) for action in ACTIONS[:2]]


def test_an_action_is_found_at_its_time(clips, tmp_path):
    target = np.concatenate([exercise(ACTIONS[number], 2) for number in (3, 1, 2)])
    result = nc.detect(clips[1], target)
    assert np.abs(result.spans[0] - (48, 96)).max() < 20
    assert result.map.shape == target.shape[:3]
    boxes = nc.show(result, ViewerModel())[-1].data
    assert (boxes[48 + 72].any(), boxes[:48].any()) == (True, False)
    assert (result.save(tmp_path / "out") / "boxes.csv").read_text().count("\n") > 1


def test_images_are_not_taken_for_videos():
    assert not any(is_video(np.zeros(shape)) for shape in [(40, 40), (40, 40, 3), (2, 40, 40)])
    assert not listed_videos(stack := np.zeros((30, 40, 40)))
    assert len(listed_videos(stack, "avi")) == len(listed_videos([stack])) == 1


def test_bad_clips_are_named(clips):
    with pytest.raises(nc.InputError, match="at least 25 frames"):
        nc.detect(clips[0][:12], clips[1])
    with pytest.raises(nc.InputError, match="Nothing moves in the template"):
        nc.detect(clips[0][[0] * 30], clips[1])
    with pytest.raises(nc.InputError, match="single frame"):
        nc.similarity(clips[0], clips[1][0])
    with pytest.raises(nc.InputError, match="at least 3 videos"):
        nc.cluster(clips[:2], 3)
