"""A floor on the accuracy of one click."""

import numpy as np

import napari_composition as nc


def test_a_click_gives_the_cat_in_one_of_several_images(collages):
    pictures, truths = collages
    scores = []
    for index, truth in enumerate(truths):
        point = (index, *np.argwhere(truth).mean(0))
        mask = nc.segment_at(pictures, point, settings={"copies": {"size": 160}}).mask
        scores.append((mask & truth).sum() / (mask | truth).sum())
    assert np.mean(scores) > 0.77
