"""Candidates at every scale and for both polarities, from a few windows on an image."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from . import filters
from .candidates import cut, reliefs
from .cues import Cues, contour_cues
from .grid import MARGIN, RADIUS, Grid, grid_shape, resample, unframed
from .regions import PixelRegions, axis_steps
from .sharing import Map, in_turn

TILE = 64  # the side of the windows that stand for a large grid
TILES = 4
SHARE = 0.008  # of a large image, the least that its finest windows cover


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
    signal: np.ndarray,
    seen: np.ndarray,
    spacing: np.ndarray,
    points: np.ndarray | None = None,
    each: Map = in_turn,
    least_noise: float = 0,
) -> list[Rung]:
    """One rung an octave and polarity. The windows lie on the `points`, or on the most detail."""
    full, finest = signal.shape, RADIUS * float(spacing.min())
    # Every octave has as many windows, or the finest would outvote the others.
    tiles = np.prod(grid_shape(full, spacing, finest)) / TILE ** len(full)
    count = max(TILES, round(SHARE * tiles))
    octaves = [(finest, signal, seen)]
    while np.prod(shape := grid_shape(full, spacing, octaves[-1][0])) >= (9 * RADIUS) ** len(full):
        signal, seen = filters.resize(signal, shape), filters.nearest(seen, shape)
        octaves.append((2 * octaves[-1][0], signal, seen))

    def both_polarities(octave: tuple[float, np.ndarray, np.ndarray]) -> list[Rung]:
        radius, signal, seen = octave
        shape, pair = grid_shape(full, spacing, radius), []
        whole = resample(signal, seen, shape, least_noise)
        centres = _busy(whole, count) if points is None else (points + 0.5) * np.divide(shape, full)
        windows = _windows(shape, centres)
        row = _row(whole.signal, windows, "edge")
        blank, visible = np.zeros_like(row), _row(whole.seen, windows, "constant")
        at = np.empty(0, int) if points is None else _locate(centres, windows, row.shape)
        for polarity in (1, -1):
            middle = polarity * whole.middle
            grid = Grid(polarity * row, blank, visible, whole.noise, middle, whole.span, blank)
            found = cut(grid.shape, islice(reliefs(grid), 4))
            # Other sizes are another rung's, and the finest rung has none below it.
            sizes = found.regions.radii(grid.shape) / RADIUS
            found = found.take(
                np.flatnonzero((sizes < 1.8) & (sizes > (0.3 if radius == finest else 0.55)))
            )
            cues = contour_cues(grid, found)
            pair.append(Rung(radius, polarity, grid, windows, shape, found.regions, cues, at))
        return pair

    return [rung for pair in each(both_polarities, octaves) for rung in pair]


def _busy(grid: Grid, count: int) -> np.ndarray:
    """The centres of windows with much detail, or none if the grid is small enough.

    The very busiest would all lie on the smallest and most crowded objects, so the windows are
    spread over the busiest cells that together hold half of the detail's energy.
    """
    signal, side = unframed(grid.signal), TILE
    if signal.size <= 1.5 * count * side**signal.ndim:
        return np.empty((0, signal.ndim))
    small = filters.resize(signal, [max(length // 3, 1) for length in signal.shape])
    cells = [max(round(length / side), 1) for length in signal.shape]
    detail = filters.resize(np.abs(small - filters.box_mean(small, 3)), cells).reshape(-1)
    order = np.argsort(-detail, kind="stable")
    energy = np.cumsum(np.square(detail[order] - detail[order[-1]]), dtype=float)
    busy = max(int(np.searchsorted(energy, energy[-1] / 2)), min(count, len(order)))
    best = order[np.unique(np.arange(count) * busy // count)]
    return (np.column_stack(np.unravel_index(best, cells)) + 0.5) * np.divide(signal.shape, cells)


def _windows(shape: tuple[int, ...], centres: np.ndarray) -> list[tuple[slice, ...]]:
    sides = np.minimum(shape, TILE) if len(centres) else np.array(shape)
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
