"""Scenes that are hard enough for each cue to matter."""

import numpy as np
import pytest
from skimage import data, draw


@pytest.fixture(scope="session")
def collages():
    """Eight pictures and their masks: some part of a cat, beside another thing, on a photograph."""
    rng, shape = np.random.default_rng(0), (120, 170)
    cat, sources = (
        data.chelsea(),
        (data.coffee(), data.astronaut(), data.rocket(), data.immunohistochemistry()),
    )

    def crop(picture):
        top, left = rng.integers(np.subtract(picture.shape[:2], np.multiply(shape, 2)))
        return picture[top::2, left::2][: shape[0], : shape[1]].copy()

    scenes = []
    for number in range(8):
        picture, things = crop(sources[number % 4]), (sources[(number + 1) % 4], cat)
        for thing, column in zip(things, rng.permutation([48, 122]), strict=True):
            mask = np.zeros(shape, bool)
            mask[draw.ellipse(rng.integers(45, 75), column, *rng.integers(24, 38, 2))] = True
            picture[mask] = crop(thing)[mask]
        scenes.append((picture, mask))
    return tuple(zip(*scenes, strict=True))
