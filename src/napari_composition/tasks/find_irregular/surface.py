"""Two descriptors of a surface, on axes along which the references vary by 1.

So a departure counts for much where regular images never depart, however small it is.
"""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from ...descriptors.pyramid import Pyramid
from ...images.pixels import resize

_MARK_WIDTHS, _GRAIN_WIDTHS = (0.7, 1.4, 3, 6, 12), (0.7, 1.4)  # of the filters, in pixels
_MARK_CELL, _GRAIN_CELL = 16, 20
_RIDGE, _NOISE = 0.01, 0.02  # in mean variances; in the descriptors' units
_GAIN = 10

# Mirroring swaps the two diagonals, which come first of the six filters, or reverses the columns.
_SWAPPED = np.arange(6 * len(_MARK_WIDTHS)).reshape(-1, 6)[:, [1, 0, 2, 3, 4, 5]]
MIRRORS = _SWAPPED.ravel(), np.arange(18 * len(_GRAIN_WIDTHS)).reshape(3, 3, -1)[:, ::-1].ravel()


def filtered(light: NDArray[np.float32], width: float) -> tuple[NDArray[np.float32], ...]:
    """Edges along both diagonals, across and down, then bright and dark spots."""
    smooth = cv2.GaussianBlur(light, (0, 0), width)
    spots = 2 * (smooth - cv2.GaussianBlur(light, (0, 0), 2 * width))
    across, down = (cv2.Sobel(smooth, -1, *way) * width / 8 for way in ((1, 0), (0, 1)))
    diagonals = 0.7 * (across + down), 0.7 * (across - down)
    return *diagonals, across, down, spots.clip(0), spots.clip(max=0)


def describe(lab: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The strongest marks in each cell, and how the grain changes among 3 x 3 cells."""
    light = 50 * np.log(lab[..., 0] + 15)  # a mark is as strong in the shade as in the light
    responses = {width: filtered(light, width) for width in _MARK_WIDTHS}

    def pooled(picture: NDArray, cell: int) -> NDArray[np.float32]:
        return np.sqrt(resize(picture, tuple(max(3, side // cell) for side in light.shape)))

    def energies() -> Iterator[NDArray]:
        for response in (at for width in _GRAIN_WIDTHS for at in responses[width][2:4]):
            yield pooled(cv2.GaussianBlur(response**2, (0, 0), _GRAIN_CELL / 2), _GRAIN_CELL)

    window = np.ones((_MARK_CELL + 1,) * 2, np.uint8)
    peaks = (cv2.dilate(np.abs(at), window) for own in responses.values() for at in own)
    marks = np.dstack([pooled(peak, _MARK_CELL) for peak in peaks])
    grain = np.pad(np.log(np.dstack(list(energies())) + 0.1), ((1, 1), (1, 1), (0, 0)), "edge")
    patches = np.lib.stride_tricks.sliding_window_view(grain, (3, 3), (0, 1))
    patches = np.moveaxis(patches - patches.mean((3, 4), keepdims=True), 2, 4)
    return marks, patches.reshape(*patches.shape[:2], -1)


def whitening(grids: Iterable[NDArray], mirror: NDArray) -> NDArray[np.float32]:
    """The mean, then the rows of a matrix. Both are the same for mirror images."""
    rows = np.concatenate([grid.reshape(-1, len(mirror)) for grid in grids])
    rows = np.concatenate([rows, rows[:, mirror]])
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    spreads = np.sqrt(variances + _RIDGE * variances.mean() + _NOISE**2)
    return np.vstack([rows.mean(0), axes / spreads @ axes.T]).astype(np.float32)


def whitened(grid: NDArray, table: NDArray, mirror: NDArray) -> Pyramid:
    return Pyramid.of([_GAIN * ((grid - table[0]) @ table[1:])[None]], mirror)
