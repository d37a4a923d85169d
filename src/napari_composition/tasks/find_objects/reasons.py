"""Why there is an object at a point: its likes, and the candidates that were tried there."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...images.levels import Shape, ends_of, window_of
from ...images.sparse_labels import in_full
from ...pipeline.inputs import IMAGES
from ...pipeline.values import Values
from .comparing import final_pools
from .engine.filters import nearest
from .engine.grid import MARGIN, Grid, unframed
from .engine.soup import Pool
from .stages import AFFINITIES, CONSENSUS, SOUP, TILES

Pixel = tuple[int, ...]


@dataclass(frozen=True)
class Like:
    """An object that resembles another. The smaller its `distance`, the more it does."""

    image: int
    label: int
    distance: float


@dataclass(frozen=True)
class Rival:
    """A candidate of the soup. `mask` covers the `box`, which has a slice for each spatial axis."""

    chance: float
    box: tuple[slice, ...]
    mask: NDArray[np.bool_] = field(repr=False)


@dataclass(frozen=True)
class Reasons:
    """The `label` at a point (0 for none), its likes, and the candidates there, best first."""

    label: int
    likes: list[Like]
    rivals: list[Rival]


def rivals_at(values: Values, index: int, pixel: Pixel, most: int) -> list[Rival]:
    """In an image that goes through tiles, they are worked out again round the pixel."""
    item = values[IMAGES][index]
    if not item.is_tiled:
        pool = final_pools(values[AFFINITIES], values[CONSENSUS])[index]
        return _rivals(values[SOUP][index].grid, pool, item.shape, pixel, most)
    search = values[TILES].searches[index]
    reading = search.tiling.reading
    point = np.multiply(pixel, reading.held) // item.shape
    window = search.tiling.around(window_of(point, point + 1)).window
    look, (start, stop) = search.look(reading.read(item, window)), in_full(ends_of(window), reading)
    rivals = _rivals(look.soup.grid, look.pool, tuple(stop - start), tuple(pixel - start), most)
    return [Rival(at.chance, window_of(*ends_of(at.box) + start), at.mask) for at in rivals]


def _rivals(grid: Grid, pool: Pool, shape: Shape, pixel: Pixel, most: int) -> list[Rival]:
    zoom = np.divide(unframed(grid.signal).shape, shape)
    held = pool.regions.holding(((np.add(pixel, 0.5) * zoom).astype(int) + MARGIN) @ grid.steps)
    rivals = []
    for at in held[np.argsort(-pool.odds[held])][:most]:
        places = np.array(np.unravel_index(pool.regions[at], grid.shape)) - MARGIN
        start, stop = places.min(1), places.max(1) + 1
        mask = np.zeros(stop - start, bool)
        mask[tuple(places - start[:, None])] = True
        low, high = np.floor(start / zoom).astype(int), np.ceil(stop / zoom).astype(int)
        box = tuple(map(slice, low.tolist(), np.minimum(high, shape).tolist()))
        mask = nearest(mask, tuple(side.stop - side.start for side in box))
        rivals.append(Rival(float(pool.chances[at]), box, mask))
    return rivals
