"""Videos in the calls that also take images."""

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel

import napari_composition as nc
from napari_composition.formats.video_files import USUAL_RATE, write_video
from napari_composition.formats.video_lists import is_video, listed_videos
from napari_composition.samples.actions import ACTIONS, exercise, exercises, mosaic


@pytest.fixture(scope="module")
def clips():
    """Three of each action, which take turns."""
    return [exercise(action, seed) for seed in range(1, 4) for action in ACTIONS]


def test_a_folder_of_video_files_is_clustered_by_action(clips, tmp_path):
    for number, clip in enumerate(clips):
        write_video(tmp_path / f"clip {number}.mp4", clip, USUAL_RATE)
    result = nc.cluster(tmp_path, 4)
    assert sorted(result.labels[:4]) == [0, 1, 2, 3]
    assert result.labels.tolist() == result.labels[:4].tolist() * 3
    assert np.array_equal(result.affinity, result.affinity.T)
    assert "clip 11.mp4" in (result.save(tmp_path / "out") / "clusters.csv").read_text()


def test_the_same_action_saves_the_most_bits_and_saves_them_where_it_happens(clips, tmp_path):
    result = nc.similarity(clips[1], clips[4:8])
    assert result.ranking[0] == 1
    assert result.map.sum() == pytest.approx(result.bits, 1e-3)
    assert result.map[:, 75:].sum() < 0.01 * result.bits  # the legs stand still
    assert np.array_equal(tifffile.imread(result.save(tmp_path / "a") / "savings.tif"), result.map)
    assert np.asarray(nc.show(result, ViewerModel())[-1].data[10]).any()


@pytest.mark.parametrize("tile", range(4))
def test_an_action_is_found_in_its_tile(clips, tile):
    box = nc.detect(clips[tile], exercises(7)).boxes[0]
    assert ((box[:2] + box[2:]) / 2 // (96, 128)).tolist() == [*divmod(tile, 2)]


def test_an_action_is_found_at_its_time(clips, tmp_path):
    target = np.concatenate([clips[7], clips[5], clips[6]])
    result = nc.detect(clips[1], target)
    assert np.abs(result.spans[0] - (48, 96)).max() < 20
    assert result.map.shape == target.shape[:3]
    boxes = nc.show(result, ViewerModel())[-1].data
    assert (boxes[48 + 72].any(), boxes[:48].any()) == (True, False)
    assert (result.save(tmp_path / "out") / "boxes.csv").read_text().count("\n") > 1


def test_a_bow_is_irregular_among_wavers(tmp_path):
    def crowd(seed, last):
        actions = [*[ACTIONS[1]] * 3, last]
        return mosaic([exercise(one, seed + at, 30) for at, one in enumerate(actions)])

    videos, references = [crowd(10, ACTIONS[1]), crowd(10, "bow")], [crowd(20, ACTIONS[1])]
    result = nc.find_irregular(videos, references, settings={"clips": {"size": 144}})
    assert result.scores[1] > 1.1 * result.scores[0]
    _, row, column = np.unravel_index(result.maps[1].argmax(), result.maps[1].shape)
    assert (row // 96, column // 128) == (1, 1)
    assert np.asarray(nc.show(result, ViewerModel())[-1].data[45]).max() > 0.1
    assert (result.save(tmp_path / "out") / "maps" / "001.tif").exists()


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
