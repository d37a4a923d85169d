"""Nearest-neighbour fields, and their shared regions: neighbouring cells whose matches agree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel
from ..descriptors.pyramid import Levels, Pyramid
from .search import POSED, search


@dataclass(frozen=True)
class NearestNeighbourField:
    """The matches of one level of an image, in all levels of a partner."""

    partner: int
    level: int
    target: Levels
    rows: NDArray[np.int32]  # for each flat cell, its match among the partner's rows, or NO_MATCH
    poses: NDArray[np.uint8]  # as in `CellMatches`
    errors: NDArray[np.int32]  # squared distances
    regions: NDArray[np.int32]  # (T, H, W): each cell's region, numbered from 0
    turns: bool = False  # whether quarter turns were tried

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.poses.nbytes + self.errors.nbytes + self.regions.nbytes

    def region_sizes(self) -> NDArray[np.intp]:
        """For each flat cell, the number of cells in its region."""
        regions = self.regions.ravel()
        return np.bincount(regions)[regions]

    def cells(self, points: NDArray) -> NDArray[np.intp]:
        """The flat cell under each (t, y, x) point. Coordinates run from 0 to 1."""
        places = (points * self.regions.shape).astype(np.intp)
        return np.ravel_multi_index(tuple(places.T), self.regions.shape, mode="clip")

    def follow(self, points: NDArray) -> NDArray[np.float32]:
        """Where the matches take each point, in the partner. NaN where there is no match."""
        landed = np.empty(points.shape, np.float32)
        _follow(
            np.asarray(points, np.float32), self.regions.shape, self.rows,
            self.poses, self.target.places, self.target.shapes, landed,
        )  # fmt: skip
        return landed

    def fetch(self, picture: NDArray, points: NDArray) -> NDArray:
        """For each point, the value at its match in a (T, H, W) picture of the partner."""
        values = np.empty(len(points), picture.dtype)
        _look_up(self.follow(points), np.ascontiguousarray(picture), values)
        return values


def find_field(
    pyramids: Sequence[Pyramid] | Mapping[int, Pyramid],
    index: int,
    level: int,
    partner: int,
    rng: np.random.Generator,
    *,
    samples: int = 40,
    mirror: bool = True,
    turns: bool = False,
    exclusion: float = 1 / 16,
) -> NearestNeighbourField:
    """Search one partner. An image that searches itself may not match within `exclusion`."""
    query, target = pyramids[index].grid(level), pyramids[partner]
    barred = exclusion if partner == index else 0.0
    rows, poses, errors = search(
        query, target, rng, samples=samples, mirror=mirror, turns=turns, exclusion=barred
    )
    shape, levels, regions = query.shape[:3], target.levels, np.empty_like(rows)
    _group(rows, poses, shape, levels.places, np.empty_like(rows), regions)
    return NearestNeighbourField(
        partner, level, levels, rows, poses, errors, regions.reshape(shape), turns
    )


@kernel
def _group(
    rows: NDArray,
    poses: NDArray,
    shape: tuple[int, ...],
    places: NDArray,
    stack: NDArray,
    regions: NDArray,
) -> None:
    """Join neighbouring cells that match the same level, with shifts at most one cell apart."""
    frames, height, width = shape
    count, regions[:] = 0, -1
    for seed in range(len(rows)):
        if regions[seed] >= 0:
            continue
        regions[seed], stack[0], size = count, seed, 1
        while size:
            size -= 1
            cell = stack[size]
            t, y, x = cell // (height * width), cell // width % height, cell % width
            for side in range(2 * (frames == 1), 6):
                dt, dy = (side == 0) - (side == 1), (side == 2) - (side == 3)
                dx = (side == 4) - (side == 5)
                if not (0 <= t + dt < frames and 0 <= y + dy < height and 0 <= x + dx < width):
                    continue
                other = cell + (dt * height + dy) * width + dx
                here, there = rows[cell], rows[other]
                if regions[other] >= 0 or min(here, there) < 0 or poses[other] != poses[cell]:
                    continue
                posed = POSED[poses[cell]]
                slip = (
                    abs(places[there, 1] - places[here, 1] - dt)
                    + abs(places[there, 2] - places[here, 2] - posed[0, 0] * dy - posed[0, 1] * dx)
                    + abs(places[there, 3] - places[here, 3] - posed[1, 0] * dy - posed[1, 1] * dx)
                )
                if places[there, 0] == places[here, 0] and slip <= 1:
                    regions[other], stack[size] = count, other
                    size += 1
        count += 1


@kernel
def _follow(
    points: NDArray,
    shape: tuple[int, ...],
    rows: NDArray,
    poses: NDArray,
    places: NDArray,
    shapes: NDArray,
    landed: NDArray,
) -> None:
    for point in range(len(points)):
        cell = 0
        for axis in range(3):
            position = min(max(points[point, axis] * shape[axis], 0.001), shape[axis] - 0.001)
            cell = cell * shape[axis] + int(position)
            landed[point, axis] = min(position - int(position), 0.999)
        if poses[cell] & 1:
            landed[point, 2] = 0.999 - 0.999 * landed[point, 2]
        for _ in range(poses[cell] // 2):
            landed[point, 1], landed[point, 2] = 0.999 - 0.999 * landed[point, 2], landed[point, 1]
        row = rows[cell]
        for axis in range(3):
            position = (places[row, axis + 1] + landed[point, axis]) / shapes[places[row, 0], axis]
            landed[point, axis] = position if row >= 0 else np.nan


@kernel
def _look_up(points: NDArray, picture: NDArray, values: NDArray) -> None:
    for point in range(len(points)):
        place = 0
        for axis in range(3):
            side, share = picture.shape[axis], points[point, axis]
            place = place * side + (
                min(int(np.float64(share) * side), side - 1) if share > 0 else 0
            )
        values[point] = picture.flat[place]
