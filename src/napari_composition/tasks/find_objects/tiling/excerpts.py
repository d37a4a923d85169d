"""A few windows that stand for a large image, so that learning from it takes bounded work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....formats.intake import by_windows
from ....images.axes import Window
from ....images.item import Item
from ....images.lazy_pictures import Places, inside, on_level
from ....images.levels import Shape, ends_of, window_of
from ....images.sparse_labels import SparseLabels, sparse
from ..table import values_of
from .overview import Overview

_SURVEYED = {2: (4, 2**20), 3: (2, 2**22)}  # how many windows, and the pixels in each
_GAP = 1 / 24  # between windows, as a share of their side


@dataclass(frozen=True)
class Reading:
    """How windows of an image are given to the engine: at one level, and with one range."""

    shape: Shape  # of the image
    level: int
    held: Shape  # of the level
    channels: tuple[int, ...]
    overview: Overview

    def read(self, item: Item, window: Window) -> NDArray:
        """All channels, as they are stored."""
        return values_of(by_windows(item), window, self.level)

    def levelled(self, values: NDArray) -> NDArray[np.float32]:
        """The engine stretches what it gets to its range, so each window gets the image's ends.

        It takes those two pixels for hot ones, and removes them.
        """
        exact = np.float32 if values.itemsize <= 2 else np.float64
        lows, spans = self.overview.lows, np.subtract(self.overview.highs, self.overview.lows)
        own = np.subtract(values[..., self.channels], np.array(lows, exact), dtype=exact).astype(
            np.float32
        )
        np.clip(own, 0, spans.astype(np.float32), out=own)
        own[(0,) * len(self.held)], own[(-1,) * len(self.held)] = 0, spans
        return own

    def marks(self, marks: SparseLabels, window: Window, whole: bool = False) -> NDArray[np.int32]:
        """Their labels in a window, from 1. With `whole`, only of those that lie within it."""
        zoom, (start, stop) = np.divide(self.shape, self.held), ends_of(window)
        own = marks.rows(marks.touching(np.floor(start * zoom), np.ceil(stop * zoom)))
        if whole:
            own = own.rows(((own.starts >= start * zoom) & (own.stops <= stop * zoom)).all(1))
        places = on_level(list(map(np.arange, start, stop)), self.held, self.shape)
        labels = own.renumbered().at(places)
        if self.level:  # a click may fall between its pixels
            for row in np.setdiff1d(np.arange(own.count), labels[labels > 0] - 1):
                pixel = (own.centres[row] / zoom).astype(int) - start
                labels[tuple(pixel.clip(0, stop - start - 1))] = row + 1
        return labels


@dataclass(frozen=True)
class Excerpt:
    """Windows of one size, one below the other. What lies between them is NaN: not seen."""

    reading: Reading
    corners: tuple[tuple[int, ...], ...]
    sides: Shape

    @classmethod
    def of(
        cls, reading: Reading, sides: Shape, count: int, marked: Sequence = (), most: int = 0
    ) -> "Excerpt":
        """Up to `most` windows on the `marked` pixels, and `count` on the overview's places."""
        corners: list[NDArray] = []
        half = np.divide(sides, 2)

        def cover(places: NDArray, wanted: int, reach: float) -> None:
            for centre in places * reading.held:
                corner = np.clip(np.round(centre - half), 0, np.subtract(reading.held, sides))
                if wanted and not any((abs(corner - at) <= reach * half).all() for at in corners):
                    corners.append(corner)
                    wanted -= 1

        cover(np.reshape(marked, (-1, len(sides))) / reading.shape, most, 0.6)
        cover(np.array(reading.overview.places), count, 1.5)
        return cls(reading, tuple(tuple(map(int, at)) for at in corners), sides)

    @property
    def windows(self) -> list[Window]:
        return [window_of(at, np.add(at, self.sides)) for at in self.corners]

    def values(self, item: Item) -> NDArray[np.float32]:
        source, reading = by_windows(item), self.reading
        parts = [reading.levelled(values_of(source, at, reading.level)) for at in self.windows]
        return self._joined(parts, np.nan)

    def marks(self, labels: NDArray | SparseLabels, whole: bool = True) -> NDArray[np.int32]:
        marks = sparse(labels)
        parts = [self.reading.marks(marks, window, whole) for window in self.windows]
        bases = np.cumsum([0, *(own.max() for own in parts[:-1])]).tolist()
        return self._joined([(own + n) * (own > 0) for own, n in zip(parts, bases, strict=True)])

    def laid_out(self, picture: NDArray, places: Places) -> NDArray:
        """From a picture of the excerpt, at any size, with each window in its place."""
        pitch, drawn = self.sides[-2] + self._gap, np.zeros([*map(len, places)], picture.dtype)
        joined = (*self.sides[:-2], len(self.corners) * pitch - self._gap, self.sides[-1])
        for number, window in enumerate(self.windows):
            part, (*depth, rows, columns) = inside(places, window)
            own = on_level([*depth, rows + number * pitch, columns], joined, picture.shape)
            drawn[part] = picture[np.ix_(*own)]
        return drawn

    @property
    def _gap(self) -> int:
        return math.ceil(_GAP * self.sides[-2])

    def _joined(self, parts: list[NDArray], between: float = 0) -> NDArray:
        axis = len(self.sides) - 2  # not the depth, along which the engine measures the optics
        gap = np.full_like(parts[0].take(range(self._gap), axis), between)
        return np.concatenate([each for part in parts for each in (gap, part)][1:], axis)


def box_within(shape: Shape | NDArray, spacing: Sequence[float] | NDArray, size: float) -> Shape:
    """The sides of a box of about `size` pixels: a cube in the world, if the shape allows."""
    sides, extents = np.array(shape, float), np.multiply(shape, spacing)
    free = np.argsort(extents).tolist()
    while free:
        edge = (size * np.take(spacing, free).prod()) ** (1 / len(free))
        axis = free.pop(0)
        sides[axis] = max(min(edge / spacing[axis], shape[axis]), 1)
        size /= sides[axis]
    return tuple(np.round(sides).astype(int).tolist())


def survey_excerpt(
    item: Item, channels: Sequence[int], overview: Overview, marks: SparseLabels | None = None
) -> Excerpt:
    """At full resolution, since the objects' size is not known yet. With marks, round those."""
    reading = Reading(item.shape, 0, item.shape, tuple(channels), overview)
    count, size = _SURVEYED[len(item.shape)]
    sides = box_within(item.shape, np.abs(item.placement.scale), size)
    if marks is None:
        return Excerpt.of(reading, sides, count)
    return Excerpt.of(reading, sides, 0, marks.centres.tolist(), count)
