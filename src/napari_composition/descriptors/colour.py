"""Lab colour, and its local histograms."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel

BINS = 8
MIRROR = TURN = np.arange(3 * BINS)
# Bin centres. Most colours are nearly grey, so a and b get narrow bins there.
_CHROMA = [-50, -24, -11, -3, 3, 11, 24, 50]
_CENTRES = np.array([np.linspace(5, 95, BINS), _CHROMA, _CHROMA])
_VALUES = np.arange(-128, 128)
_POSITIONS = np.array([np.interp(_VALUES, c, np.arange(BINS)) for c in _CENTRES], np.float32)


def to_lab(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """L from 0 to 100; a and b from -128 to 127."""
    as_bytes = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32)
    scaling = np.array([[100 / 255, 0, 0, 0], [0, 1, 0, -128], [0, 0, 1, -128]], np.float32)
    return cv2.transform(as_bytes, scaling)


def describe(lab: NDArray[np.float32], cell: int) -> NDArray[np.float32]:
    """(rows, columns, 24): histograms of L, a and b about each cell, of length 1."""
    rows, columns = len(lab) // cell, lab.shape[1] // cell
    groups = (np.arange(len(lab)) // cell)[:, None] * columns + np.arange(lab.shape[1]) // cell
    cells = histograms(lab, groups.astype(np.uint16), rows * columns).reshape(rows, columns, -1)
    cells = cv2.GaussianBlur(cells, (3, 3), 0.6, borderType=cv2.BORDER_REPLICATE)
    return np.sqrt(cells / np.float32(3 * cell**2))


def histograms(lab: NDArray[np.float32], groups: NDArray[np.uint16], count: int) -> NDArray:
    """(count, 24): soft pixel counts by L, a and b, for each group of pixels."""
    counts = np.zeros((count, 3 * BINS), np.float32)
    _count(lab, groups, _POSITIONS, counts)
    return counts


@kernel
def _count(lab: NDArray, groups: NDArray, positions: NDArray, counts: NDArray) -> None:
    for y in range(groups.shape[0]):
        for x in range(groups.shape[1]):
            own = counts[groups[y, x]]
            for channel in range(3):
                position = positions[
                    channel, min(np.uint32(lab[y, x, channel] + 128.5), np.uint32(255))
                ]
                lower = min(np.uint32(position), np.uint32(BINS - 2))
                upper_share = position - np.float32(lower)
                own[np.uint32(channel * BINS + lower)] += np.float32(1) - upper_share
                own[np.uint32(channel * BINS + lower + 1)] += upper_share
