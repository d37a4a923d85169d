"""Floors on the accuracy of finding irregularities, for images and for videos."""

import numpy as np
import pytest
from napari.components import ViewerModel
from skimage import data

import napari_composition as nc
from napari_composition.samples.actions import ACTIONS, exercise, mosaic
from napari_composition.samples.walls import walls

PICTURES, FAULTS = zip(*walls().values(), strict=True)
REGULAR = [data.brick()[y : y + 256, x : x + 256] for y, x in ((20, 128), (128, 10), (240, 140))]


@pytest.mark.parametrize(
    ("references", "margin"), [(None, 3), (REGULAR, 2.1)], ids=["none", "three"]
)
def test_faults_are_outlined_and_outscore_a_sound_image(references, margin):
    result = nc.find_irregular(PICTURES, references)
    assert result.scores[:3].min() > margin * result.scores[3]
    for mask, picture, fault in zip(result.masks, result.maps, FAULTS[:3], strict=False):
        assert (mask & fault).any() and mask.mean() < 0.25
        assert picture[fault].mean() > np.quantile(picture[~fault], 0.9)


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
