"""The two things that detection compares at each cell: structure, and colour."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ...descriptors import colour, hog, self_similarity
from ...images.pixels import resize

CELL = 4
_SURROUND = 10  # pixels; a template is only about five times as wide
_EDGE_NOISE = 3.0
_STRIP_CELLS, _MARGIN = 8000, 4
_GAIN = 100


class CueGrids(NamedTuple):
    """Grids of shape (H, W, values)."""

    structure: NDArray[np.int8]  # the same whatever the colours, and if contrast is inverted
    colour: NDArray[np.int8]


def grid_shape(shape: tuple[int, ...], zoom: float) -> tuple[int, int]:
    rows, columns = (max(2, round(side * zoom / CELL)) for side in shape[:2])
    return rows, columns


def describe(
    rgb: NDArray[np.uint8],
    grid: tuple[int, int],
    kind: str,
    check: Callable[[], None] = lambda: None,
) -> CueGrids:
    """The picture's cues on a grid of that many rows and columns."""
    rgb = resize(rgb, (grid[0] * CELL, grid[1] * CELL))
    step, strips = max(8 * _MARGIN, _STRIP_CELLS // grid[1]), []
    for top in range(0, grid[0], step):
        check()
        start = max(top - _MARGIN, 0)
        lab = colour.to_lab(rgb[start * CELL : (top + step + _MARGIN) * CELL])
        both = _structure(lab, kind), _colour(lab)
        strips.append([_bytes(cue[top - start :][:step]) for cue in both])
    return CueGrids(*(np.concatenate(parts) for parts in zip(*strips, strict=True)))


def _structure(lab: NDArray[np.float32], kind: str) -> NDArray:
    parts = []
    if kind != "hog":
        parts.append(1.6 * self_similarity.describe(lab, CELL, _SURROUND))
    if kind != "self-similarity":
        edges = hog.cell_histograms(lab, CELL)
        edges = np.sqrt(edges / (cv2.blur(edges.sum(2), (3, 3))[..., None] + _EDGE_NOISE))
        parts += [2 * hog.describe(lab, CELL), 1.2 * edges]
    return np.dstack(parts)


def _colour(lab: NDArray[np.float32]) -> NDArray:
    rows, columns = len(lab) // CELL, lab.shape[1] // CELL
    quarters = resize(lab - np.array([50, 0, 0], np.float32), (2 * rows, 2 * columns))
    quarters = quarters.reshape(rows, 2, columns, 2, 3).swapaxes(1, 2).reshape(rows, columns, -1)
    return np.dstack([0.015 * quarters, 0.7 * colour.describe(lab, CELL)])


def _bytes(values: NDArray) -> NDArray[np.int8]:
    return np.rint(values * _GAIN).clip(-127, 127).astype(np.int8)
