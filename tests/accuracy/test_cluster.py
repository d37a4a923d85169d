"""Floors on the accuracy of clustering, for images and for videos."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import napari_composition as nc
from napari_composition import samples
from napari_composition.formats.video_files import USUAL_RATE, write_video
from napari_composition.samples.actions import ACTIONS, exercise
from napari_composition.tasks.cluster import signatures


@pytest.fixture(scope="module")
def assortment():
    collages = samples.assortment()
    return list(collages.values()), [name.split()[0] for name in collages]


def test_objects_are_sorted_whatever_their_backgrounds_and_their_count_is_found(assortment):
    images, kinds = assortment
    result = nc.cluster(images)
    assert adjusted_rand_score(kinds, result.labels) == 1
    same = np.equal.outer(kinds, kinds)
    assert np.array_equal(result.affinity, result.affinity.T)
    assert result.affinity[same].sum() > 10 * result.affinity[~same].sum()


def test_composition_sorts_them_even_if_their_signatures_say_nothing(assortment, monkeypatch):
    monkeypatch.setattr(
        signatures, "_embed", lambda job, vlad, each, *_: (np.ones((len(each), 1)), None)
    )
    images, kinds = assortment
    assert adjusted_rand_score(kinds, nc.cluster(images, 4).labels) == 1
    without = nc.cluster(images, 4, settings={"affinities": {"composition": 0}})
    assert adjusted_rand_score(kinds, without.labels) < 0.5


def test_a_folder_of_video_files_is_clustered_by_action(tmp_path):
    clips = [exercise(action, seed) for seed in range(1, 4) for action in ACTIONS]
    for number, clip in enumerate(clips):
        write_video(tmp_path / f"clip {number}.mp4", clip, USUAL_RATE)
    result = nc.cluster(tmp_path, 4)
    assert sorted(result.labels[:4]) == [0, 1, 2, 3]
    assert result.labels.tolist() == result.labels[:4].tolist() * 3
    assert np.array_equal(result.affinity, result.affinity.T)
    assert "clip 11.mp4" in (result.save(tmp_path / "out") / "clusters.csv").read_text()
    [sheet] = [view for view in result.views["clusters"] if view.visible]
    assert sheet.draw().std() > 10
