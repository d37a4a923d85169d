"""Histograms of oriented gradients."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel

ORIENTATIONS = 8  # unsigned, so that dark on bright matches bright on dark
_BLOCK = 3
_NOISE = 3.0  # gradients below this many Lab units are not stretched to full strength
_ORDER = np.arange(_BLOCK * _BLOCK * ORIENTATIONS).reshape(_BLOCK, _BLOCK, ORIENTATIONS)
# Mirroring reverses each row of cells, and turns an angle into its negative.
MIRROR = _ORDER[:, ::-1, -np.arange(ORIENTATIONS)].ravel()
TURN = np.roll(np.rot90(_ORDER), ORIENTATIONS // 2, 2).ravel()


def describe(lab: NDArray[np.float32], cell: int) -> NDArray[np.float32]:
    """(rows, columns, 72): the histograms of each cell and its eight neighbours, of length <= 1."""
    cells = cell_histograms(lab, cell)
    rows, columns = cells.shape[:2]
    padded = cv2.copyMakeBorder(cells, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    blocks = np.concatenate(
        [padded[y : y + rows, x : x + columns] for y, x in np.ndindex(_BLOCK, _BLOCK)], axis=2
    )
    return np.sqrt(blocks / (blocks.sum(2, keepdims=True) + _NOISE * _BLOCK**2))


def cell_histograms(lab: NDArray[np.float32], cell: int) -> NDArray[np.float32]:
    """Mean gradient strength by orientation, about the centre of each cell."""
    magnitude, angle = gradients(lab)
    halves = np.zeros((2 * len(lab) // cell, 2 * lab.shape[1] // cell, ORIENTATIONS), np.float32)
    _accumulate(magnitude, angle, cell // 2, halves)
    # Blurring half cells shares each pixel between the cells around it.
    taps = np.array([1, 3, 3, 1], np.float32) / (8 * cell / 2)
    return cv2.sepFilter2D(halves, -1, taps, taps, borderType=cv2.BORDER_REPLICATE)[1::2, 1::2]


def texture_histograms(
    magnitude: NDArray, angle: NDArray, groups: NDArray[np.uint16], count: int
) -> NDArray[np.float32]:
    """Pixel counts for each group: two bins for flat pixels, then orientation by strength."""
    counts = np.zeros((count, 2 + 3 * ORIENTATIONS), np.float32)
    _count_textures(magnitude, angle, groups, counts)
    return counts


def gradients(lab: NDArray[np.float32]) -> tuple[NDArray, NDArray]:
    """Magnitude and angle, in radians, of the channel that changes most at each pixel."""
    across, down = np.empty((2, *lab.shape[:2]), np.float32)
    _strongest_gradient(lab, across, down)
    return cv2.cartToPolar(across, down)


@kernel
def _strongest_gradient(lab: NDArray, across: NDArray, down: NDArray) -> None:
    height, width, channels = lab.shape
    for y in range(height):
        above, below = lab[max(y - 1, 0)], lab[min(y + 1, height - 1)]
        for x in range(width):
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            best, best_x, best_y = np.float32(0), np.float32(0), np.float32(0)
            for channel in range(channels):
                dx = lab[y, right, channel] - lab[y, left, channel]
                dy = below[x, channel] - above[x, channel]
                if dx * dx + dy * dy > best:
                    best, best_x, best_y = dx * dx + dy * dy, dx, dy
            across[y, x], down[y, x] = best_x, best_y


@kernel
def _accumulate(magnitude: NDArray, angle: NDArray, side: int, histograms: NDArray) -> None:
    for y in range(len(magnitude)):
        row = histograms[y // side]
        for column in range(len(row)):
            for x in range(column * side, (column + 1) * side):
                position = angle[y, x] * np.float32(ORIENTATIONS / np.pi)
                lower = int(position)
                upper_share = magnitude[y, x] * (position - np.float32(lower))
                row[column, lower % ORIENTATIONS] += magnitude[y, x] - upper_share
                row[column, (lower + 1) % ORIENTATIONS] += upper_share


@kernel
def _count_textures(magnitude: NDArray, angle: NDArray, groups: NDArray, counts: NDArray) -> None:
    for y in range(groups.shape[0]):
        for x in range(groups.shape[1]):
            value = magnitude[y, x]
            strength = (value > 1.5) + (value > 3) + (value > 6) + (value > 12)
            orientation = int(angle[y, x] * (ORIENTATIONS / np.pi) + 0.5) % ORIENTATIONS
            oriented = 2 + (strength - 2) * ORIENTATIONS + orientation
            counts[groups[y, x], strength if strength < 2 else oriented] += 1
