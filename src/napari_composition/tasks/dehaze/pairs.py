"""Finds co-occurring patches: the same structure at different contrast, so at different depth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize
from ...optics.patches import Floats, cut, grid, lengths
from ...optics.search import PatchTree
from .cues import local_minimum

SIDE = 7
SCALES = ((1.0, 3), (0.7, 3), (0.5, 2), (0.35, 2))  # and the step between patches at each
LEAST_CONTRAST = 0.006
LEAST_CORRELATION = 0.8
LARGEST_RATIO = 0.6  # near 1, a pair says nothing about the airlight
NEAR_QUANTILES = (0.6, 0.85)
_QUERIES, _NEIGHBOURS = 8000, 4


@dataclass(frozen=True)
class Pairs:
    """Arrays over n pairs. Where the second axis has length 2, the nearer patch comes first."""

    centres: NDArray  # (n, 2, 2): row and column, as fractions of the image
    means: Floats  # (n, 2, channels)
    darkest: Floats  # (n, 2, channels)
    ratio: Floats  # far over near transmission, by eq. 5
    correlation: Floats

    @classmethod
    def none(cls, channels: int) -> "Pairs":
        colours, scalars = np.zeros((0, 2, channels), np.float32), np.zeros(0, np.float32)
        return cls(np.zeros((0, 2, 2)), colours, colours, scalars, scalars)


def find_pairs(image: Floats) -> Pairs:
    """Pair the fainter patches of an (H, W, C) image with stronger ones, at any scale."""
    parts = [
        _describe(image, scale, step)
        for scale, step in SCALES
        if min(image.shape[:2]) * scale >= SIDE
    ]
    shapes, centres, means, darkest = map(np.concatenate, zip(*parts, strict=True))
    length = lengths(shapes)
    usable = np.flatnonzero(length > LEAST_CONTRAST * np.sqrt(shapes.shape[1]))
    if not len(usable):
        return Pairs.none(image.shape[2])
    shapes /= np.maximum(length, 1e-6)[:, None]

    found, correlations = [], []
    # A search among all patches would return neighbours at the same depth.
    for split in np.quantile(length[usable], NEAR_QUANTILES):
        near, far = usable[length[usable] >= split], usable[length[usable] < 0.8 * split]
        far = far[:: 1 + len(far) // _QUERIES]
        tree = PatchTree(shapes[near], components=24)
        partners = near[tree.nearest(shapes[far], _NEIGHBOURS)[0]]
        correlations.append(np.einsum("ij,ikj->ik", shapes[far], shapes[partners]).ravel())
        found.append(np.column_stack([partners.ravel(), far.repeat(_NEIGHBOURS)]))
    ends, correlation = np.concatenate(found), np.concatenate(correlations)
    ratio = length[ends[:, 1]] / length[ends[:, 0]]
    kept = (correlation > LEAST_CORRELATION) & (ratio < LARGEST_RATIO)
    ends = ends[kept]
    return Pairs(centres[ends], means[ends], darkest[ends], ratio[kept], correlation[kept])


def _describe(image: Floats, scale: float, step: int) -> tuple[NDArray, ...]:
    size = (round(image.shape[0] * scale), round(image.shape[1] * scale))
    small = np.atleast_3d(resize(image, size))
    corners = grid(size, SIDE, step)
    shapes, means = zip(
        *(cut(small[..., c], corners, SIDE) for c in range(small.shape[2])), strict=True
    )
    centres = np.column_stack(np.divmod(corners, size[1])) + SIDE // 2
    darkest = local_minimum(small, SIDE)[tuple(centres.T)]
    return np.hstack(shapes), (centres + 0.5) / size, np.column_stack(means), darkest
