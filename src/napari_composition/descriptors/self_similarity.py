"""The local self-similarity descriptor (Shechtman and Irani 2007; the review's eq. 7)."""

import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel

ANGLES, RADII = 20, 4
RADIUS, PATCH = 20, 5
NOISE_VARIANCE = PATCH**2 * 3 * 2.0**2
MIRROR = np.arange(RADII * ANGLES).reshape(RADII, ANGLES)[:, ::-1].ravel()
TURN = np.roll(np.arange(RADII * ANGLES).reshape(RADII, ANGLES), ANGLES // 4, 1).ravel()


def log_polar_bins(
    radius: int = RADIUS, angles: int = ANGLES, radii: int = RADII
) -> NDArray[np.int64]:
    """The bin of each offset in the surround, or -1. Angles start straight down."""
    down, across = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    ring = np.searchsorted(np.geomspace(3, radius, radii + 1), np.hypot(down, across)) - 1
    sector = (np.arctan2(across, down) % (2 * np.pi) * angles / (2 * np.pi)).astype(int)
    # Offsets straight up or down lie between two bins, and would spoil the mirror symmetry.
    sector = np.where(across < 0, angles - 1 - sector[:, ::-1], sector)
    return np.where((ring >= 0) & (ring < radii) & (across != 0), ring * angles + sector, -1)


def describe(lab: NDArray[np.float32], cell: int, radius: int = RADIUS) -> NDArray[np.float32]:
    """(rows, columns, 80): how well the patch at each cell recurs in each log-polar bin."""
    best, own_variance = least_differences(lab, lab, cell, log_polar_bins(radius), RADII * ANGLES)
    return likeness(best, np.maximum(own_variance, NOISE_VARIANCE)) / np.float32(5)


def least_differences(
    picture: NDArray, surround: NDArray, cell: int, bins: NDArray, count: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For each cell's patch: its least SSD to `surround` by bin, and its most within one pixel."""
    margin = len(bins) // 2 + PATCH // 2
    planes, others = (
        np.ascontiguousarray(
            np.pad(each.transpose(2, 0, 1), ((0, 0), (margin,) * 2, (margin,) * 2), mode="reflect")
        )
        for each in (picture, surround)
    )
    shape = (len(picture) // cell, picture.shape[1] // cell)
    best, own_variance = np.full((*shape, count), np.inf, np.float32), np.empty(shape, np.float32)
    _best_matches(planes, others, cell, bins, best, own_variance)
    return best, own_variance


def likeness(differences: NDArray, variance: NDArray) -> NDArray[np.float32]:
    """Eq. 7, with each vector stretched up to 1."""
    alike = np.exp(-differences / variance[..., None])
    return alike / np.maximum(alike.max(-1, keepdims=True), 0.05)


@kernel
def _best_matches(
    planes: NDArray, others: NDArray, cell: int, bins: NDArray, best: NDArray, own_variance: NDArray
) -> None:
    side, radius = len(bins), len(bins) // 2
    surface = np.empty((side, side), np.float32)
    for row in range(best.shape[0]):
        for column in range(best.shape[1]):
            top, left = row * cell + cell // 2, column * cell + cell // 2
            surface[:] = 0
            for number in range(len(planes)):
                plane, other = planes[number], others[number]
                for y in range(top, top + PATCH):
                    for x in range(left, left + PATCH):
                        value = plane[y + radius, x + radius]
                        for down in range(side):
                            line, sums = other[y + down, x : x + side], surface[down]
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
