"""A simulated user, who sees the true mask and so can tell where to click."""

import numpy as np

from napari_composition.images.corrections import Click
from napari_composition.segmentation.clicks.closeup import depths, part_at

_SLOPPY_DEPTH = 0.5


def next_click(mask, truth, rng=None):
    """On the innermost point of the largest error: the one that holds the widest disc.

    With `rng`, on any point of that error that lies at least half as deep.
    """
    depth = np.maximum(depths(truth & ~mask), depths(mask & ~truth))
    point = np.unravel_index(depth.argmax(), depth.shape)
    if rng is not None:
        error = part_at((mask != truth) & (truth == truth[point]), point)
        point = rng.choice(np.argwhere(error & (depth >= _SLOPPY_DEPTH * depth[point])))
    return Click(tuple(map(int, point)), bool(truth[tuple(point)]))
