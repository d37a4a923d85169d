"""Floors on the accuracy of co-segmentation, for large objects and for fields of small ones."""

import numpy as np
from skimage import data

import napari_composition as nc


def test_the_cat_is_found_beside_other_things(collages):
    pictures, truths = collages
    masks = nc.cosegment(pictures, settings={"copies": {"size": 160}}).masks
    scores = [(a & b).sum() / (a | b).sum() for a, b in zip(masks, truths, strict=True)]
    assert np.mean(scores) > 0.8


def test_all_the_coins_are_found():
    labels = nc.cosegment(data.coins(), settings={"objects": {"min_area": 200}}).instances[0]
    assert labels.max() == 24
