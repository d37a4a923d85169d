"""Candidates at every scale and for both polarities, from a few windows on an image."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from . import filters
from .candidates import cut, reliefs
from .cues import Cues, contour_cues
from .grid import MARGIN, RADIUS, Grid, grid_shape, resample, unframed
from .regions import PixelRegions, axis_steps

TILE = {2: 64, 3: 30}  # the side of the windows that stand for a large grid
TILES = 4


@dataclass(frozen=True)
class Rung:
    """The candidates of one scale and polarity, in a row of windows on the image."""

    radius: float
    polarity: int
    grid: Grid
    windows: list[tuple[slice, ...]]
    shape: tuple[int, ...]
    regions: PixelRegions
    cues: Cues
    points: np.ndarray  # the flat index in the row of each point that was asked for

    def cut_out(self, labels: np.ndarray) -> np.ndarray:
        """The same windows of labels that have the image's shape."""
        return _row(np.pad(filters.nearest(labels, self.shape), MARGIN), self.windows, "constant")


def rungs(
    signal: np.ndarray, seen: np.ndarray, spacing: np.ndarray, points: np.ndarray | None = None
) -> Iterator[Rung]:
    """One rung an octave and polarity. The windows lie on the `points`, or on the most detail."""
    full, radius = signal.shape, RADIUS * float(spacing.min())
    while True:
        shape = grid_shape(full, spacing, radius)
        whole = resample(signal, None, seen, shape)
        centres = _busiest(whole) if points is None else (points + 0.5) * np.divide(shape, full)
        windows = _windows(shape, centres)
        row = _row(whole.signal, windows, "edge")
        blank, visible = np.zeros_like(row), _row(whole.seen, windows, "constant")
        at = np.empty(0, int) if points is None else _locate(centres, windows, row.shape)
        for polarity in (1, -1):
            grid = Grid(
                polarity * row, blank, visible, whole.noise, polarity * whole.middle, whole.span
            )
            found = cut(grid.shape, islice(reliefs(grid), 4))
            # Other sizes are another rung's, and the finest rung has none below it.
            sizes = found.regions.radii(grid.shape) / RADIUS
            finest = radius == RADIUS * spacing.min()
            found = found.take(np.flatnonzero((sizes < 1.8) & (finest | (sizes > 0.55))))
            cues = contour_cues(grid, found)
            yield Rung(radius, polarity, grid, windows, shape, found.regions, cues, at)
        if np.prod(shape) ** (1 / len(shape)) < 9 * RADIUS:
            return
        signal, seen = filters.resize(signal, shape), unframed(whole.seen)
        radius *= 2


def _busiest(grid: Grid) -> np.ndarray:
    """The centres of the windows with the most detail, or none if the grid is small enough."""
    signal, side = unframed(grid.signal), TILE[len(grid.shape)]
    count = max(TILES, round(0.01 * signal.size / side**signal.ndim))
    if signal.size <= 1.5 * count * side**signal.ndim:
        return np.empty((0, signal.ndim))
    small = filters.resize(signal, [max(length // 3, 1) for length in signal.shape])
    detail = np.abs(small - filters.box_mean(small, 3))
    cells = [max(round(length / side), 1) for length in signal.shape]
    best = np.argsort(-filters.resize(detail, cells), axis=None, kind="stable")[:count]
    return (np.column_stack(np.unravel_index(best, cells)) + 0.5) * np.divide(signal.shape, cells)


def _windows(shape: tuple[int, ...], centres: np.ndarray) -> list[tuple[slice, ...]]:
    sides = np.minimum(shape, TILE[len(shape)]) if len(centres) else np.array(shape)
    if (sides == shape).all():
        centres = sides[None] / 2
    corners = np.clip(np.round(centres - sides / 2), 0, shape - sides).astype(int) + MARGIN
    return [tuple(map(slice, corner, corner + sides)) for corner in corners]


def _row(
    plane: np.ndarray, windows: list[tuple[slice, ...]], mode: Literal["edge", "constant"]
) -> np.ndarray:
    return np.concatenate([np.pad(plane[window], MARGIN, mode) for window in windows])


def _locate(
    centres: np.ndarray, windows: list[tuple[slice, ...]], shape: tuple[int, ...]
) -> np.ndarray:
    corners = np.array([[side.start for side in window] for window in windows])
    corners[:, 0] -= np.arange(len(windows)) * (shape[0] // len(windows))
    return (centres.astype(int) + 2 * MARGIN - corners) @ axis_steps(shape)
