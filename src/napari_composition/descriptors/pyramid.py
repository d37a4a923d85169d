"""Grids of descriptors at several scales, stored as one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ..execution.spool import SpooledList
from .settings import Family

SCALES = tuple(0.8**level for level in range(6))
ALIGNMENT = 32  # rows are padded to whole vector registers


@dataclass(frozen=True)
class Levels:
    """Where the rows of a pyramid lie. Pyramids of one shape share this."""

    shapes: NDArray[np.int32]  # (levels, 3)

    def __reduce__(self) -> tuple:
        return levels_of, (self.shapes.tobytes(),)

    @cached_property
    def places(self) -> NDArray[np.int16]:
        """(level, t, y, x) of each row."""
        levels = [np.indices((1, *shape), np.int16).reshape(4, -1).T for shape in self.shapes]
        for level, places in enumerate(levels):
            places[:, 0] = level
        return np.ascontiguousarray(np.concatenate(levels))

    @cached_property
    def positions(self) -> NDArray[np.float32]:
        """(y, x) of each row's centre, from 0 to 1."""
        return ((self.places[:, 2:] + 0.5) / self.shapes[self.places[:, 0], 1:]).astype(np.float32)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """The row at which each level starts, then the number of rows."""
        return np.concatenate([[0], np.cumsum(self.shapes.prod(1))])


@lru_cache(maxsize=128)
def levels_of(shapes: bytes) -> Levels:
    return Levels(np.frombuffer(shapes, np.int32).reshape(-1, 3).copy())


@dataclass(frozen=True)
class Pyramid:
    """The (t, y, x) grids of one image or clip, finest first. Each grid spans all of it."""

    vectors: NDArray[np.int8]  # (cells of all levels, values)
    shapes: NDArray[np.int32]  # (levels, 3)
    mirror: NDArray[np.intp]  # reorders a vector into that of the mirrored patch
    family: Family = "handcrafted"
    # What only some kinds of descriptor give:
    salience: NDArray | None = None  # how much each cell of the finest grid stands out
    summary: NDArray | None = None  # one vector for the whole image
    turn: NDArray[np.intp] | None = None  # as `mirror`, for a quarter turn anticlockwise

    @classmethod
    def of(
        cls, grids: Sequence[NDArray], mirror: NDArray | None = None, turn: NDArray | None = None
    ) -> "Pyramid":
        """From grids of shape (T, H, W, values) with values from -127 to 127."""
        length = grids[0].shape[-1]
        rows = np.concatenate([grid.reshape(-1, length) for grid in grids])
        vectors = np.zeros((len(rows), length + -length % ALIGNMENT), np.int8)
        vectors[:, :length] = np.clip(np.rint(rows), -127, 127)
        shapes = np.array([grid.shape[:3] for grid in grids], np.int32)
        padding = np.arange(length, vectors.shape[1])
        mirror = np.concatenate([np.arange(length) if mirror is None else mirror, padding])
        turn = None if turn is None else np.concatenate([turn, padding])
        return cls(vectors, shapes, mirror, turn=turn)

    @property
    def levels(self) -> Levels:
        return levels_of(self.shapes.tobytes())

    def grid(self, level: int = 0) -> NDArray[np.int8]:
        """(T, H, W, values): the descriptors of one level."""
        return self.on_grid(self.vectors, level)

    def on_grid(self, table: NDArray, level: int = 0) -> NDArray:
        """One level's part of a table that has a row for each descriptor."""
        start, end = self.levels.starts[level : level + 2]
        return table[start:end].reshape(*self.shapes[level], *table.shape[1:])


class Pyramids(SpooledList[Pyramid]):
    room = 6  # every image is searched from many others
