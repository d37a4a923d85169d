"""Pictures that are too large to hold. Any part of one is drawn on demand, at any level."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from ..common.errors import InputError
from .axes import Window
from .levels import Shape, blocks, window_of, with_halvings

Places = tuple[NDArray[np.intp], ...]  # rising indices along each axis
_COARSEST_SIDE, _COARSEST_PIXELS = 1024, 2**24
READ_AT_ONCE = {2: (4096, 4096), 3: (64, 512, 512)}
UNCORRECTABLE = (
    "{} is too large to paint on, correct or accept. Give missed objects as examples, and "
    "reject false ones."
)


class LazyPicture(NDArrayOperatorsMixin):
    """An index gives a NumPy array of that part. `np.asarray` and the operators draw all of it."""

    shape: Shape
    dtype: np.dtype
    __hash__ = object.__hash__

    def at(self, places: Places) -> NDArray:
        """The pixels where those indices cross. No axis is without one."""
        raise NotImplementedError

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def level(self, level: int) -> "LazyPicture":
        """Each level takes every second row and column of the one before."""
        step = 2**level
        shape = (*self.shape[:-2], *(-(-side // step) for side in self.shape[-2:]))
        return Drawn(
            shape, self.dtype, lambda at: self.at((*at[:-2], at[-2] * step, at[-1] * step))
        )

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        keys = list(key) if isinstance(key, tuple) else [key]
        if any(at is None or np.ndim(at) > 1 for at in keys):  # a new axis, or a mask
            return np.asarray(self)[key]
        gap = next((at for at, each in enumerate(keys) if each is ...), len(keys))
        keys[gap : gap + 1] = [slice(None)] * (self.ndim - len(keys) + (gap < len(keys)))
        if len(keys) > self.ndim:
            raise IndexError(f"too many indices for {self.ndim} axes")
        places, within = [], list[Any]()
        for each, side in zip(keys, self.shape, strict=True):
            chosen = np.arange(side)[each]
            if isinstance(each, slice):
                way = slice(None, None, -1 if (each.step or 1) < 0 else 1)
                own = chosen[way]
                within.append(way)
            else:
                own, inverse = np.unique(chosen, return_inverse=True)
                within.append(inverse)
            places.append(own)
        shape = tuple(map(len, places))
        picture = self.at(tuple(places)) if all(shape) else np.zeros(shape, self.dtype)
        return picture[tuple(within)]

    def __setitem__(self, key: Any, values: Any) -> None:
        raise InputError(UNCORRECTABLE.format("This image"))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self[...], dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(at, LazyPicture) for at in options.get("out", ())):
            self[...] = None  # which refuses
        arrays = (np.asarray(at) if isinstance(at, LazyPicture) else at for at in inputs)
        return getattr(ufunc, method)(*arrays, **options)


@dataclass(frozen=True, eq=False)
class Drawn(LazyPicture):
    shape: Shape
    dtype: np.dtype
    draw: Callable[[Places], NDArray]

    def at(self, places: Places) -> NDArray:
        return self.draw(places)


def level_count(shape: Shape) -> int:
    """Down to a level that a graphics card takes whole."""
    levels = with_halvings((shape,))
    fits = [max(at[-2:]) <= _COARSEST_SIDE and math.prod(at) <= _COARSEST_PIXELS for at in levels]
    return fits.index(True) + 1 if any(fits) else len(levels)


def on_level(places: Sequence[NDArray], shape: Shape, level: Shape) -> Places:
    """The pixels of another level under those of a picture of this shape."""
    sides = zip(places, shape, level, strict=True)
    return tuple((2 * at + 1) * other // (2 * own) for at, own, other in sides)


def inside(places: Places, window: Window) -> tuple[Window, Places]:
    """Which of the places lie in a window, and where in it."""
    pairs = list(zip(places, window, strict=True))
    part = tuple(slice(*np.searchsorted(at, (side.start, side.stop))) for at, side in pairs)
    return part, tuple(at[own] - side.start for (at, side), own in zip(pairs, part, strict=True))


def sampled(
    load: Callable[[Window, int], NDArray], levels: Sequence[Shape], places: Places
) -> NDArray:
    """From the coarsest of some stored `levels` that is fine enough, a bounded part at a time."""
    shape, picture = levels[0], np.empty(0)
    steps = np.array(
        [np.diff(at).min(initial=side) for at, side in zip(places, shape, strict=True)]
    )
    steps[[len(at) == 1 for at in places]] = 1
    level = max(at for at, own in enumerate(levels) if (shape <= np.add(own, 1) * steps).all())
    places = on_level(places, shape, levels[level])
    for block in blocks(levels[level], READ_AT_ONCE[len(shape)]):
        part, own = inside(places, block)
        if not all(map(len, own)):
            continue
        start, stop = np.array([(at[0], at[-1] + 1) for at in own]).T
        corner = np.array([side.start for side in block])
        pixels = load(window_of(corner + start, corner + stop), level)
        if not picture.size:
            picture = np.zeros((*map(len, places), *pixels.shape[len(shape) :]), pixels.dtype)
        picture[part] = pixels[np.ix_(*(at - at[0] for at in own))]
    return picture
