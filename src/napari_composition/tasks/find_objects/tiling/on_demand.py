"""The inner stages' pictures of an image that goes through tiles, made where the user looks."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ....execution.job import Job
from ....formats.intake import by_windows
from ....images.item import Item
from ....images.lazy_pictures import Drawn, Places, inside, on_level, sampled
from ....images.levels import ends_of, window_of
from ..table import values_of
from .excerpts import Excerpt
from .layout import Tile
from .overview import Overview
from .search import Look, Search

_CELL = {2: (384, 384), 3: (12, 96, 96)}  # pixels of the engine's grid
_MOST_CELLS = {2: 12, 3: 4}
_FLOAT = np.dtype(np.float32)


def stage_picture(
    item: Item, search: Search, sample: Excerpt, learnt: Look, draw: Callable[[Look], NDArray]
) -> Drawn:
    """Close up, it works out what is on view. From afar, it shows the sample."""
    tiling, reading = search.tiling, search.tiling.reading
    sides, most = (
        np.ceil(_CELL[ndim := len(item.shape)] / tiling.zoom).astype(int),
        _MOST_CELLS[ndim],
    )
    from_afar = lru_cache(1)(partial(draw, learnt))

    @lru_cache(4 * most)
    def cell(*place: int) -> tuple[Tile, NDArray]:
        tile = tiling.around(
            window_of(place * sides, np.minimum(place * sides + sides, reading.held))
        )
        return tile, draw(search.look(reading.read(item, tile.window)))

    def at(places: Places) -> NDArray:
        places = on_level(places, reading.shape, reading.held)
        spans = [range(own[0] // n, own[-1] // n + 1) for own, n in zip(places, sides, strict=True)]
        if np.prod([*map(len, spans)]) > most:
            return sample.laid_out(from_afar(), places)
        drawn = np.zeros([*map(len, places)], _FLOAT)
        cells = list(product(*spans))
        for tile, picture in Job().map(lambda number: cell(*cells[number]), len(cells)):
            part, (start, stop) = inside(places, tile.core)[0], ends_of(tile.window)
            own = [axis[some] - n for axis, some, n in zip(places, part, start, strict=True)]
            drawn[part] = picture[np.ix_(*on_level(own, tuple(stop - start), picture.shape))]
        return drawn

    return Drawn(item.shape, _FLOAT, at)


def signal(item: Item, channels: list[int], overview: Overview, used: tuple[int, ...]) -> Drawn:
    """As `cleaned_signal`, but with the hot pixels, since it may come from a coarser level."""
    lows, spans = np.array(overview.lows), np.subtract(overview.highs, overview.lows)

    def at(places: Places) -> NDArray:
        levels = (item.shape, *item.stored_levels)
        values = sampled(partial(values_of, by_windows(item)), levels, places)[..., channels]
        return ((values - lows) / np.maximum(spans, 1e-30))[..., used or (0,)].mean(-1, _FLOAT)

    return Drawn(item.shape, _FLOAT, at)
