"""Multiscale data for images that go through tiles. Only what is on view is ever drawn."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...images.item import Item
from ...images.lazy_pictures import Drawn, LazyPicture, Places, level_count, on_level
from ..sources.frame import Frame


class Pyramid(list[Drawn]):
    """Its levels, finest first."""

    @property
    def dtype(self) -> np.dtype:
        return self[0].dtype


def pyramid(
    draw: Callable[[int], Any], frame: Frame, dtype: np.dtype, colours: tuple[int, ...]
) -> Pyramid:
    pictures, lead, ndim = lru_cache(2)(draw), len(frame.lead), frame.ndim

    def at(level: int, places: Places) -> NDArray:
        drawn = np.zeros((*map(len, places[:ndim]), *colours), dtype)
        for place in product(*(range(len(own)) for own in places[:lead])):
            where = [own[n] for own, n in zip(places, place, strict=False)]
            index = int(np.ravel_multi_index(where, frame.lead)) if lead else 0
            item = frame.images[index]
            sides = zip(places[lead:ndim], _shape_at(item.shape, level), strict=True)
            within = tuple(own[own < side] for own, side in sides)
            if all(map(len, within)):
                part = _part(pictures(index), item, level, within)
                target: Any = (*place, *map(slice, map(len, within)))
                drawn[target] = part[..., :3] if colours else part
        return drawn[..., places[-1]] if colours else drawn

    return Pyramid(
        Drawn((*frame.lead, *_shape_at(frame.size, level), *colours), dtype, partial(at, level))
        for level in range(level_count(frame.size))
    )


def _shape_at(shape: tuple[int, ...], level: int) -> tuple[int, ...]:
    return *shape[:-2], *(-(-side // 2**level) for side in shape[-2:])


def _part(picture: Any, item: Item, level: int, places: Places) -> NDArray:
    """An array may have any resolution, and a flat one serves at all depths."""
    if isinstance(picture, LazyPicture):
        return picture.level(level).at(places)
    full, count = (*places[:-2], *(own << level for own in places[-2:])), len(item.shape)
    picture = picture[None] if picture.ndim < count else picture
    return picture[np.ix_(*on_level(full, item.shape, picture.shape[:count]))]
