"""The local self-similarity descriptor (Shechtman and Irani 2007; the review's eq. 7)."""

import numpy as np
from numpy.typing import NDArray

from ..core.threads import kernel

ANGLES, RADII = 20, 4
RADIUS, PATCH = 20, 5
NOISE_VARIANCE = PATCH**2 * 3 * 2.0**2
MIRROR = np.arange(RADII * ANGLES).reshape(RADII, ANGLES)[:, ::-1].ravel()


def log_polar_bins(radius: int = RADIUS) -> NDArray[np.int64]:
    """The bin of each offset in the surround, or -1. Angles start straight down."""
    down, across = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    ring = np.searchsorted(np.geomspace(3, radius, RADII + 1), np.hypot(down, across)) - 1
    sector = (np.arctan2(across, down) % (2 * np.pi) * ANGLES / (2 * np.pi)).astype(int)
    # Offsets straight up or down lie between two bins, and would spoil the mirror symmetry.
    sector = np.where(across < 0, ANGLES - 1 - sector[:, ::-1], sector)
    return np.where((ring >= 0) & (ring < RADII) & (across != 0), ring * ANGLES + sector, -1)


def describe(lab: NDArray[np.float32], cell: int, radius: int = RADIUS) -> NDArray[np.float32]:
    """(rows, columns, 80): how well the patch at each cell recurs in each log-polar bin."""
    margin = radius + PATCH // 2
    planes = np.pad(lab.transpose(2, 0, 1), ((0, 0), (margin,) * 2, (margin,) * 2), mode="reflect")
    shape = (len(lab) // cell, lab.shape[1] // cell)
    best = np.full((*shape, RADII * ANGLES), np.inf, np.float32)
    own_variance = np.empty(shape, np.float32)
    _best_matches(np.ascontiguousarray(planes), cell, log_polar_bins(radius), best, own_variance)
    likeness = np.exp(-best / np.maximum(own_variance, NOISE_VARIANCE)[..., None])
    return likeness / np.maximum(likeness.max(2, keepdims=True), 0.05) / np.float32(5)


@kernel
def _best_matches(
    planes: NDArray, cell: int, bins: NDArray, best: NDArray, own_variance: NDArray
) -> None:
    side, radius = len(bins), len(bins) // 2
    surface = np.empty((side, side), np.float32)
    for row in range(best.shape[0]):
        for column in range(best.shape[1]):
            top, left = row * cell + cell // 2, column * cell + cell // 2
            surface[:] = 0
            for plane in planes:
                for y in range(top, top + PATCH):
                    for x in range(left, left + PATCH):
                        value = plane[y + radius, x + radius]
                        for down in range(side):
                            line, sums = plane[y + down, x : x + side], surface[down]
                            for across in range(side):
                                sums[across] += (line[across] - value) ** 2
            worst_shift = np.float32(0)
            for down in range(side):
                for across in range(side):
                    at, distance = bins[down, across], surface[down, across]
                    if at >= 0:
                        best[row, column, at] = min(best[row, column, at], distance)
                    elif abs(down - radius) <= 1 and abs(across - radius) <= 1:
                        worst_shift = max(worst_shift, distance)
            own_variance[row, column] = worst_shift
