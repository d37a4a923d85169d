"""The level at which an image is read, and the overlapping tiles that cover it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ....images.axes import Window
from ....images.item import Item
from ....images.levels import Shape, ends_of
from ....images.sparse_labels import SparseLabels
from ..engine.grid import RADIUS, grid_shape
from ..engine.sizing import Sizing
from ..engine.soup import MOST_ZOOM
from .excerpts import Excerpt, Reading, box_within
from .overview import Overview

# In pixels of the engine's grid, for images and for volumes.
_TILE = {2: 1280**2, 3: 170**3}
_HALO = {2: 48, 3: 16}
_SLACK = {2: 24, 3: 6}  # by which a halo may grow, to end on the edge of one of the image's pixels
_SAMPLE = {2: (6, 224**2), 3: (4, 44**3)}  # how many windows are learnt from, and their size
_MOST_MARKED = {2: 24, 3: 10}  # further windows, on the user's marks
_MOST_READ = 2**24  # pixels of the level, in a tile without its halo or in all of a sample
_MOST_WITH_HALO = 3  # times that
_LEAST_RADIUS = 2 * RADIUS  # in pixels of the level that is read, for smooth outlines
_BYTES_A_PIXEL, _BYTES_A_CHANNEL, _BYTES_ON_THE_GRID = 20, 15, {2: 320, 3: 140}


@dataclass(frozen=True)
class Tile:
    """It sees the `window`, and finds the objects whose centres lie in the `core`."""

    core: Window
    window: Window


@dataclass(frozen=True)
class Tiling:
    """How one image is read, and what is looked for at that level."""

    reading: Reading
    sought: Sizing

    @classmethod
    def of(cls, item: Item, channels: Sequence[int], overview: Overview, sought: Sizing) -> Self:
        """At the coarsest stored level that is fine enough, or coarser if no tile would fit."""
        levels = item.levels if item.is_tiled else (item.shape,)
        spacings = np.divide(item.shape, levels) * sought.spacing
        coarsest = np.maximum(sought.spacing, sought.diameter / 2 / _LEAST_RADIUS)
        last = int(np.flatnonzero((spacings <= 1.01 * coarsest).all(1))[-1])
        for level in range(min(last, len(item.stored_levels)), last + 1):
            reading = Reading(item.shape, level, levels[level], tuple(channels), overview)
            own = cls(reading, replace(sought, spacing=tuple(spacings[level].tolist())))
            sides = own.sides(_TILE[ndim := len(item.shape)]) + 2 * _HALO[ndim] / own.zoom
            if np.minimum(sides, levels[level]).prod() <= _MOST_WITH_HALO * own._most_read:
                break
        return own

    @property
    def _most_read(self) -> float:
        return _MOST_READ / max(len(self.reading.channels) / 3, 1)

    @cached_property
    def zoom(self) -> NDArray:
        """Pixels of the grid to one of the level, along each axis."""
        held, spacing = self.reading.held, np.array(self.sought.spacing)
        radius = max(self.sought.diameter / 2, RADIUS * spacing.min() / MOST_ZOOM)
        return np.divide(grid_shape(held, spacing, radius), held)

    def sides(self, size: float, within: Shape | NDArray | None = None) -> Shape:
        """Those of a box on the level that has `size` pixels on the grid."""
        shape = self.reading.held if within is None else within
        return box_within(shape, self.sought.spacing, min(size / self.zoom.prod(), self._most_read))

    def sample(self, marked: Sequence) -> Excerpt:
        """What is learnt from. `marked` are pixels of the image."""
        count, size = _SAMPLE[ndim := len(self.zoom)]
        sides = self.sides(min(size, self._most_read / count * self.zoom.prod()))
        return Excerpt.of(self.reading, sides, count, marked, _MOST_MARKED[ndim])

    def tiles(self, region: Window, pixels: float = 0) -> list[Tile]:
        """Those that cover a region. It and the `pixels` in a tile count at full resolution."""
        shrink = np.divide(self.reading.held, self.reading.shape)
        start, stop = ends_of(region) * shrink
        start, stop = np.floor(start + 1e-6), np.ceil(stop - 1e-6)
        sides = self.sides(_TILE[len(start)], stop - start)
        if pixels:
            sides = box_within(stop - start, self.sought.spacing, pixels * shrink.prod())
        counts = np.ceil((stop - start) / sides - 0.1).astype(int)
        cuts = (
            np.linspace(a, b, n + 1).round() for a, b, n in zip(start, stop, counts, strict=True)
        )
        spans = ([slice(int(a), int(b)) for a, b in pairwise(own)] for own in cuts)
        return list(map(self.around, product(*spans)))

    def around(self, core: Window) -> Tile:
        sides = zip(core, self.reading.held, self.zoom.tolist(), strict=True)
        return Tile(core, tuple(_with_halo(*each, len(core)) for each in sides))

    def working_bytes(self, tile: Tile) -> float:
        pixels = np.diff(ends_of(tile.window), axis=0).prod()
        read = _BYTES_A_PIXEL + _BYTES_A_CHANNEL * len(self.reading.channels)
        return pixels * (read + _BYTES_ON_THE_GRID[len(self.zoom)] * self.zoom.prod())

    def depths(self, tile: Tile, labels: SparseLabels) -> NDArray:
        """How far each object's centre lies inside the tile's core, in radii."""
        start, stop = ends_of(tile.core).astype(float)
        start[start == 0], stop[stop == self.reading.held] = -np.inf, np.inf
        inside = np.minimum(labels.centres - start, stop - labels.centres)
        return (inside * self.sought.spacing).min(1) / (self.sought.diameter / 2)


def _with_halo(core: slice, side: int, zoom: float, ndim: int) -> slice:
    """Ends where the tile's grid falls on the whole image's, at an even line of that.

    So two tiles see the same values where they overlap, and the same pixels of them vote.
    """
    reach = np.arange(_HALO[ndim], _HALO[ndim] + _SLACK[ndim] + 1, 2)

    def end(lines: NDArray) -> int:
        places = np.clip(lines / zoom, 0, side)
        return round(places[abs(places - places.round()).round(2).argmin()])

    first, last = 2 * math.floor(core.start * zoom / 2), 2 * math.ceil(core.stop * zoom / 2)
    return slice(end(first - reach), end(last + reach))
