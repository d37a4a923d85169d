"""One image of a collection: what is known of it without reading it, and how to read it."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from .axes import Window, lead_axes, lead_shape
from .levels import Shape, block_means, enlarged, with_halvings
from .limits import checked_size, is_large, needs_tiles
from .units import Placement


class Load(Protocol):
    """Gives an image's pixels unchecked, at a level that its source stores."""

    def __call__(self, window: Window = (), level: int = 0) -> NDArray: ...


@dataclass(frozen=True)
class Origin:
    """The file or array that an image came from. A TIFF may hold several series of images."""

    path: Path | None
    name: str
    is_lazy: bool  # an array that is not in memory
    axes: str  # of the array or series
    shape: tuple[int, ...]
    index: int  # among all images of the file or array
    plane: int  # among those of its series
    spacing: float | None = None  # between planes along Z, in the unit of the item's placement
    interval: float | None = None  # seconds between planes along T
    orientation: int = 1  # how the file stores the image, as EXIF numbers that
    checksum: str | None = None  # of the file
    is_volume: bool = False  # then Z is depth, and `index` and `plane` count volumes
    about: tuple[tuple[str, str], ...] = ()  # columns of tables with their text, such as its well

    @property
    def stem(self) -> str:
        """An image inside a Zarr folder, such as a plate's field, is named by the way to it."""
        if self.path is None:
            return self.name
        root = next((at for at in self.path.parents if at.suffix == ".zarr"), None)
        root = root or (self.path.parents[2] if "well" in dict(self.about) else None)
        return "_".join((root.stem, *self.path.relative_to(root).parts)) if root else self.path.stem

    @property
    def lead_axes(self) -> str:
        """The letters of the axes that count images."""
        return lead_axes(self.axes, self.is_volume)

    @property
    def lead(self) -> tuple[int, ...]:
        """The lengths of the axes that count images."""
        return lead_shape(self.shape, self.axes, self.is_volume)

    @property
    def count(self) -> int:
        return math.prod(self.lead)


@dataclass(frozen=True)
class Item:
    """One image or volume. Items are equal when their pixels and channel names are.

    That is what keys the stage cache. A pickled item carries its own image and no other, and
    needs no file to be read.
    """

    key: Hashable
    shape: Shape  # ([depth,] rows, columns)
    is_rgb: bool  # else its channels are unrelated, and a fourth one is not alpha
    name: str = field(compare=False)
    stem: str = field(compare=False)  # names the files that are saved for this image
    path: Path | None = field(compare=False)  # of a file with just this image, or of a video
    load: Load = field(compare=False, repr=False)
    origin: Origin = field(compare=False, repr=False)
    placement: Placement = field(default=Placement(), compare=False)
    rate: Fraction | None = field(default=None, compare=False)  # frames a second, in a video file
    # Whether its stack has a plane that is not blank. Asked only if this one is.
    may_be_blank: Callable[[], bool] = field(default=bool, compare=False, repr=False)
    channels: tuple[str, ...] = ("0",)  # their names, without alpha
    stored_levels: tuple[Shape, ...] = field(default=(), compare=False)  # after the first
    parts: tuple["Item", ...] = field(default=(), compare=False, repr=False)  # if it was merged
    is_tiled: bool = False  # it is too large to work on whole, and its task can use tiles

    @property
    def is_volume(self) -> bool:
        return len(self.shape) == 3

    @property
    def is_large(self) -> bool:
        """Whether even its labels are too large to hold, and so are drawn on demand."""
        return self.is_tiled and is_large(self.shape)

    def pixel_at(self, point: Sequence[float]) -> tuple[int, ...]:
        """The pixel that holds a ([depth,] row, column). A point outside is refused."""
        if len(point) != len(self.shape) or not all(
            -0.5 <= at < side - 0.5 for at, side in zip(point, self.shape, strict=True)
        ):
            place, size = ", ".join(f"{at:g}" for at in point), " x ".join(map(str, self.shape))
            raise InputError(f"The point ({place}) lies outside {self.name}, which is {size}.")
        return tuple(round(at) for at in point)

    def for_task(self, takes_tiles: bool) -> "Item":
        """As a task gets it. One that cannot use tiles has narrower limits."""
        if self.is_tiled and not takes_tiles:
            axes = "CZYX" if self.is_volume else "CYX"
            checked_size((len(self.channels), *self.shape), axes, self.name, volumes=True)
        is_tiled = takes_tiles and needs_tiles(self.shape)
        return self if is_tiled == self.is_tiled else replace(self, is_tiled=is_tiled)

    @property
    def about(self) -> tuple[tuple[str, str], ...]:
        return self.origin.about

    @property
    def levels(self) -> tuple[Shape, ...]:
        """Its shape at each level, finest first: those of its source, and then halvings."""
        return with_halvings((self.shape, *self.stored_levels))

    def read(
        self, *, window: Window | None = None, level: int = 0, may_be_constant: bool = False
    ) -> NDArray:
        """The pixels as ([D,] H, W) or ([D,] H, W, C), in their own dtype.

        `window` has a slice for each spatial axis, in pixels of the `level`. It gives the same as
        `read(level=level)[window]`, but reads only what is needed where the source allows that.
        """
        stored = min(level := range(len(self.levels))[level], len(self.stored_levels))
        shape, factor = self.levels[stored], 2 ** (level - stored)
        part = enlarged(self._within(window, level), factor, shape) if window else ()
        pixels = self.load(part, stored)
        stated = tuple(at.stop - at.start for at in part) or shape
        if (found := pixels.shape[: len(shape)]) != stated:
            raise InputError(f"{self.name} is {found} pixels, not {stated} as stated.")
        if pixels.dtype.kind not in "buif":
            raise InputError(f"{self.name} holds {pixels.dtype} values, not intensities.")
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            raise InputError(f"{self.name} has NaN or infinite values. Replace them first.")
        if not (may_be_constant or window) and self.is_blank(pixels) and not self.may_be_blank():
            raise InputError(f"{self.name} is constant: every pixel has the same value.")
        return block_means(pixels, factor, len(shape) - 2) if factor > 1 else pixels

    def without_alpha(self, pixels: NDArray) -> NDArray:
        return pixels[..., :3] if self.is_rgb and pixels.ndim > len(self.shape) else pixels

    def is_blank(self, pixels: NDArray) -> bool:
        return is_blank(pixels, self.is_rgb, self.is_volume)

    def _within(self, window: Window, level: int) -> Window:
        shape = self.levels[level]
        spans = [range(side)[at] for side, at in zip(shape, window, strict=False)]
        if len(window) != len(shape) or not all(span and span.step == 1 for span in spans):
            raise InputError(f"{window} is no window of {self.name}, which is {shape} pixels.")
        return tuple(slice(span.start, span.stop) for span in spans)

    def __deepcopy__(self, _: object) -> "Item":
        return self  # napari copies a layer's metadata, which must not read its images

    def __getstate__(self) -> dict[str, Any]:
        if self.parts or getattr(self.load, "carries_file", False):
            return vars(self)  # its `load` is pickled as its parts, or as its file's bytes
        try:
            levels = [self.load((), level) for level in range(1 + len(self.stored_levels))]
            may_be_blank = self.is_blank(levels[0]) and self.may_be_blank()
        except InputError as error:
            return vars(self) | {"load": partial(refuse, str(error)), "may_be_blank": bool}
        held = {"load": partial(load_from, levels), "may_be_blank": partial(bool, may_be_blank)}
        return vars(self) | held


Collection = tuple[Item, ...]


def is_blank(pixels: NDArray, is_rgb: bool, is_volume: bool = False) -> bool:
    count = 3 if is_volume else 2
    colours = pixels[..., :3] if is_rgb and pixels.ndim > count else pixels
    return bool((colours[0] == colours[(0,) * count]).all() and (colours[1:] == colours[0]).all())


def load_from(levels: Sequence[NDArray], window: Window = (), level: int = 0) -> NDArray:
    """The `load` of an image that is held as an array for each level."""
    return levels[level][window]


def refuse(message: str, window: Window = (), level: int = 0) -> NDArray:
    """The `load` of an image that cannot be had."""
    raise InputError(message)
