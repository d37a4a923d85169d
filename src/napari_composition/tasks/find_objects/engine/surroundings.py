"""Describe a pixel by rings of samples around it, in units of the local contrast."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ....common.threads import kernel
from . import filters
from .candidates import local_range
from .grid import MARGIN, RADIUS, Grid, grid_radius, unframed
from .regions import axis_steps, neighbourhood

# Planes: the signal, two blurs of it, its edges, its grain, and the counterstain.
SHARP, SOFT, BROAD, EDGES, GRAIN, STAIN = range(6)
RINGS = (
    (SHARP, 1.2),
    (SHARP, 2.5),
    (SOFT, 4.3),
    (SOFT, 7),
    (BROAD, 11),
    (EDGES, 2.5),
    (EDGES, 6),
    (GRAIN, 3.5),
)
ZOOM = 1.25  # the most by which the rings are scaled, to teach other sizes


@dataclass(frozen=True)
class Surroundings:
    """The planes that rings are read from, widened by `_reach`."""

    table: np.ndarray
    lows: np.ndarray
    spans: np.ndarray
    busy: np.ndarray  # where there is more than noise around
    edges: np.ndarray
    grid: Grid

    def describe(self, pixels: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """One row for each flat pixel. The pixels take the matrices in `turns` in turn."""
        ndim, steps = len(self.grid.shape), axis_steps(self.table.shape[1:])
        places, sources = _rings(ndim)
        offsets = np.round(places @ turns).astype(int) @ steps + sources * self.table[0].size
        centres = np.column_stack(np.unravel_index(pixels, self.grid.shape)) + _reach(ndim)
        lows, spans = self.lows[pixels], self.spans[pixels]
        levelled = (sources <= BROAD).astype(np.float32)
        rows = _read(self.table.reshape(-1), centres @ steps, offsets, levelled, lows, spans)
        rows[:, -2] = 0.5 * np.log(spans / self.grid.span)
        rows[:, -1] = (self.grid.signal.reshape(-1)[pixels] - self.grid.middle) / self.grid.span
        return rows


def _reach(ndim: int) -> int:
    """How far the widest ring can lie beyond the margin."""
    return round(ZOOM * RINGS[4][1] * grid_radius(ndim) / RADIUS) - MARGIN


@cache
def _rings(ndim: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each sample lies, and its plane. Every plane is also read at the pixel itself."""
    moves = neighbourhood(ndim)
    moves = moves[np.isin(np.abs(moves).sum(1), (1, ndim))]
    ways = moves / np.linalg.norm(moves, axis=1, keepdims=True) * grid_radius(ndim) / RADIUS
    places = np.vstack([np.zeros((STAIN + 1, ndim)), *(radius * ways for _, radius in RINGS)])
    return places, np.append(np.arange(STAIN + 1), np.repeat([p for p, _ in RINGS], len(ways)))


def surroundings(grid: Grid) -> Surroundings:
    soft = filters.blur(grid.signal, 1.0)
    edges = 4 * filters.box_mean(filters.magnitude(filters.gradient(grid.signal)), 1)
    grain = 4 * filters.blur(grid.grain, 1)
    stain = grid.counterstain - np.median(filters.sample(grid.counterstain))
    planes = grid.signal, soft, filters.box_mean(soft, 3), edges, grain, 3 * stain
    reach = _reach(soft.ndim) + MARGIN
    table = np.stack([np.pad(unframed(plane), reach, mode="reflect") for plane in planes])
    low, span = local_range(soft, round(1.5 * grid.radius))
    busy = grid.seen & (span > min(4 * grid.noise + 0.01 * grid.span, 0.1 * grid.span))
    span += 4 * grid.noise + 0.15 * grid.span
    lows = (low + span / 2).ravel()
    return Surroundings(table, lows, span.ravel(), busy, np.maximum(edges, 0), grid)


def random_turns(rng: np.random.Generator, ndim: int, count: int = 64) -> np.ndarray:
    """Rotations within the planes, and mirrorings, with a little zoom."""
    angles, turns = rng.uniform(0, 2 * np.pi, count), np.tile(np.eye(ndim), (count, 1, 1))
    turns[:, -2, -2] = turns[:, -1, -1] = np.cos(angles)
    turns[:, -2, -1], turns[:, -1, -2] = np.sin(angles), -np.sin(angles)
    return (
        turns * rng.choice([-1, 1], (count, 1, ndim)) * rng.uniform(1 / ZOOM, ZOOM, (count, 1, 1))
    )


@kernel
def _read(
    table: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    levelled: np.ndarray,
    lows: np.ndarray,
    spans: np.ndarray,
) -> np.ndarray:
    rows = np.empty((len(centres), offsets.shape[1] + 2), np.float32)
    for row, centre in enumerate(centres):
        turn, low, gain = offsets[row % len(offsets)], lows[row], np.float32(3) / spans[row]
        for column in range(len(turn)):
            rows[row, column] = (
                table[np.uint64(centre + turn[column])] - low * levelled[column]
            ) * gain
    return rows
