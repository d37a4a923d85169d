"""Pairs patches again once the airlight is known, for the ratios of their transmissions.

Many patches that correlate well are plain edges, whose contrasts differ with their paint and not
with their depth. By eq. 6, a true pair is the same up to a factor once the airlight is taken off.
So that is taken off each patch here, instead of its mean.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize, shape_with_area
from ...optics.patches import Floats, cut, grid, lengths
from ...optics.search import PatchTree

SIDE = 5
SCALES = ((21_600, 3), (10_800, 2))  # the pixels of each copy, and the step between its patches
PARTNERS, _NEIGHBOURS = 2, 10
APART = 0.1  # of the image: nearer partners lie at the same depth, and add nothing


@dataclass(frozen=True)
class Partners:
    """Arrays over n pairs."""

    centres: NDArray  # (n, 2, 2): each patch's row and column, as fractions of the image
    log_ratio: Floats  # of the first patch's transmission to the second's
    misfit: Floats  # their distance, each scaled to length 1

    @classmethod
    def none(cls) -> "Partners":
        return cls(np.zeros((0, 2, 2)), *np.zeros((2, 0), np.float32))


def find_partners(offsets: Floats) -> Partners:
    """`offsets` is an (H, W, C) image less its airlight."""
    parts = [_describe(offsets, area, step) for area, step in SCALES]
    patches, strength, centres = map(np.concatenate, zip(*parts, strict=True))
    queries = len(parts[0][0])
    found, squares = PatchTree(patches).nearest(patches[:queries], _NEIGHBOURS)
    is_apart = np.linalg.norm(centres[found] - centres[:queries, None], axis=2) > APART
    kept = is_apart & (is_apart.cumsum(1) <= PARTNERS) & np.isfinite(squares)
    ends = np.column_stack([kept.nonzero()[0], found[kept]])
    first, second = strength[ends].T
    return Partners(centres[ends], np.log(first / second), np.sqrt(squares[kept]))


def _describe(offsets: Floats, area: int, step: int) -> tuple[Floats, Floats, NDArray]:
    rows, columns = shape_with_area(offsets.shape, min(area, offsets[..., 0].size))
    size = (max(SIDE, rows), max(SIDE, columns))
    small, corners = np.atleast_3d(resize(offsets, size)), grid(size, SIDE, step)
    channels = (cut(small[..., c], corners, SIDE) for c in range(small.shape[2]))
    patches = np.hstack([pattern + mean[:, None] for pattern, mean in channels])
    patches /= np.sqrt(patches.shape[1])
    strength = lengths(patches) + np.float32(0.004)
    centres = (np.column_stack(np.divmod(corners, size[1])) + SIDE / 2) / size
    return patches / strength[:, None], strength, centres
