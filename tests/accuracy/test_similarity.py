"""Floors on the accuracy of similarity, for images and for videos."""

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from skimage import data

import napari_composition as nc
from napari_composition import samples
from napari_composition.samples.actions import ACTIONS, exercise


def test_images_of_the_same_object_rank_first():
    collages = samples.assortment()
    kinds, images = [name.split()[0] for name in collages], list(collages.values())
    result = nc.similarity(images[0], images[1:])
    assert {kinds[1 + number] for number in result.ranking[:4]} == {kinds[0]}
    assert result.scores[3] == pytest.approx(nc.similarity(images[0], images[4]).bits)
    assert result.bits >= result.scores.max()


def test_large_pieces_save_more_bits_than_small_ones():
    picture = data.astronaut()[::2, ::2]

    def shuffled(side):
        count = 256 // side
        tiles = (
            picture.reshape(count, side, count, side, 3).swapaxes(1, 2).reshape(-1, side, side, 3)
        )
        tiles = np.random.default_rng(0).permutation(tiles)
        return tiles.reshape(count, count, side, side, 3).swapaxes(1, 2).reshape(picture.shape)

    bits = nc.similarity(picture, [picture, shuffled(64), shuffled(16), data.gravel()]).scores
    assert (np.diff(bits[:3]) < 0).all() and bits[1] > 3 * bits[3]


def test_the_same_action_saves_the_most_bits_and_saves_them_where_it_happens(tmp_path):
    result = nc.similarity(exercise(ACTIONS[1], 1), [exercise(action, 2) for action in ACTIONS])
    assert result.ranking[0] == 1
    assert result.map.sum() == pytest.approx(result.bits, 1e-3)
    assert result.map[:, 75:].sum() < 0.01 * result.bits  # the legs stand still
    assert np.array_equal(tifffile.imread(result.save(tmp_path / "a") / "savings.tif"), result.map)
    assert np.asarray(nc.show(result, ViewerModel())[-1].data[10]).any()
