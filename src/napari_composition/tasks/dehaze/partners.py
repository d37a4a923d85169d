"""Pairs patches again once the airlight is known, for the ratios of their transmissions.

Most pairs that correlate well are plain edges, whose contrasts differ with their paint and not
with their depth. A true pair also has means whose distances from the airlight are in the ratio of
its contrasts (eq. 6). So here the airlight is taken off each patch, instead of its mean.
"""

import numpy as np
from numpy.typing import NDArray

from ...optics.patches import Floats, cut, grid, lengths
from ...optics.search import PatchTree
from .cells import CELL, CELLS
from .cues import halved
from .network import Partners

_SIDE = CELL // 2
_EACH = (CELL // _SIDE) ** 2  # patches in a cell
_NEIGHBOURS = 8
_PATTERN = 1.5  # how much more a patch's pattern counts than its mean
_TOLERANCE = 0.2  # between two patches of length 1
_APART = 2  # cells; nearer partners lie at the same depth, and add nothing


def no_partners() -> Partners:
    zeros = np.zeros((CELLS**2, _EACH), np.float32)
    return Partners(zeros.astype(np.int64), zeros, zeros)


def find_partners(square: Floats, airlight: NDArray) -> Partners:
    """For each patch of a `squared` image, the least hazy among its likes."""
    offsets = square - airlight
    own, coarse = _patches(offsets, _SIDE), _patches(halved(offsets), 2)
    patterns, length, places = map(np.concatenate, zip(own, coarse, strict=True))
    found, distances = PatchTree(patterns).nearest(own[0], _NEIGHBOURS)
    log_ratio = np.log(own[1][:, None] / length[found])
    is_apart = np.abs(places[found] - own[2][:, None]).max(2) >= _APART
    weight = is_apart * np.exp(-distances / _TOLERANCE**2)
    best = (np.arange(len(found)), (log_ratio - 0.3 * np.log(weight + 1e-9)).argmin(1))
    by_cell = np.argsort(own[2] @ (CELLS, 1), kind="stable").reshape(-1, _EACH)
    return Partners(*(at[best][by_cell] for at in (places[found] @ (CELLS, 1), log_ratio, weight)))


def _patches(offsets: Floats, step: int) -> tuple[Floats, Floats, NDArray]:
    """Patches scaled to length 1, their lengths, and the row and column of the cell of each."""
    corners = grid(offsets.shape, _SIDE, step)
    parts = [cut(offsets[..., at], corners, _SIDE) for at in range(offsets.shape[2])]
    patches = np.hstack([_PATTERN * pattern + mean[:, None] for pattern, mean in parts])
    length = lengths(patches) + np.float32(0.02)
    centres = np.column_stack(np.divmod(corners, len(offsets))) + _SIDE // 2
    return patches / length[:, None], length, centres * CELLS // len(offsets)
