"""The peaks of a map of scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize
from .target import CueMaps

_LEAST_PEAK = 0.3  # of the highest in its map


@dataclass(frozen=True)
class Peaks:
    """What was found in one image. Boxes are (top, left, bottom, right), and still overlap."""

    map: NDArray[np.float32]  # on a coarse grid: the best score of a box that is centred there
    boxes: NDArray[np.float64]  # before they are turned about their centres
    scores: NDArray[np.float32]
    angles: NDArray[np.float64]

    @classmethod
    def joined(cls, parts: Sequence["Peaks"], grid: tuple[int, int]) -> "Peaks":
        """With a map of that shape."""
        none = cls(np.zeros(grid, np.float32), np.empty((0, 4)), np.empty(0, "f4"), np.empty(0))
        parts = parts or [none]
        return cls(
            np.max([resize(one.map, grid) for one in parts], 0),
            np.concatenate([one.boxes for one in parts]),
            np.concatenate([one.scores for one in parts]),
            np.concatenate([one.angles for one in parts]),
        )


def peaks_of(
    scores: NDArray, maps: CueMaps, shape: tuple[int, ...], template_shape: tuple[int, ...]
) -> Peaks:
    """The peaks of one size's scores, placed to a fraction of a cell in an image of that shape."""
    cells, extent = maps.cells, np.multiply(template_shape, maps.size)
    y, x = local_maxima(scores)
    padded, peak = np.pad(scores, 1, "reflect"), scores[y, x]
    down = vertex(padded[y, x + 1], peak, padded[y + 2, x + 1])
    across = vertex(padded[y + 1, x], peak, padded[y + 1, x + 2])
    grid = np.add(scores.shape, cells) - 1
    centres = (np.c_[y + down, x + across] + np.divide(cells, 2)) * shape / grid
    boxes = np.hstack([centres - extent / 2, centres + extent / 2]).clip(0, np.tile(shape, 2))
    centring = np.array([[1, 0, (cells[1] - 1) / 2], [0, 1, (cells[0] - 1) / 2]])
    centred = cv2.warpAffine(scores, centring, grid[::-1].tolist())
    return Peaks(centred, boxes, peak, np.zeros(len(peak)))


def local_maxima(scores: NDArray) -> tuple[NDArray, ...]:
    """The rows and columns of those that are worth a look. There is at least one."""
    is_peak = scores >= cv2.dilate(scores, np.ones((3, 3), np.uint8))
    return np.nonzero(is_peak & (scores >= min(_LEAST_PEAK * scores.max(), scores.max())))


def vertex(before: NDArray | float, peak: NDArray | float, after: NDArray | float) -> NDArray:
    """How far from the peak the parabola through the three is highest."""
    return np.divide(after - before, 4 * peak - 2 * (before + after) + 1e-6)
