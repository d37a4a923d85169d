"""One image of a collection: what is known of it without reading it, and how to read it."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from .axes import lead_shape
from .units import Placement

Load = Callable[[], NDArray]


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

    @property
    def stem(self) -> str:
        return self.path.stem if self.path else self.name

    @property
    def lead(self) -> tuple[int, ...]:
        """The lengths of the axes that count images."""
        return lead_shape(self.shape, self.axes)

    @property
    def count(self) -> int:
        return math.prod(self.lead)


@dataclass(frozen=True)
class Item:
    """One image. Items are equal when their pixels are, which is what keys the stage cache.

    A pickled item carries its own image and no other, and needs no file to be read.
    """

    key: Hashable
    shape: tuple[int, int]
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
    # Gives a `load` that holds the file's bytes, which are fewer than those of its pixels.
    pack: Callable[[], Load] | None = field(default=None, compare=False, repr=False)

    def read(self, *, may_be_constant: bool = False) -> NDArray:
        """The pixels as (H, W) or (H, W, C), in their own dtype."""
        pixels = self.load()
        if pixels.shape[:2] != self.shape:
            raise InputError(
                f"{self.name} is {pixels.shape[:2]} pixels, not {self.shape} as stated."
            )
        if pixels.dtype.kind not in "buif":
            raise InputError(f"{self.name} holds {pixels.dtype} values, not intensities.")
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            raise InputError(f"{self.name} has NaN or infinite values. Replace them first.")
        if not may_be_constant and self.is_blank(pixels) and not self.may_be_blank():
            raise InputError(f"{self.name} is constant: every pixel has the same value.")
        return pixels

    def without_alpha(self, pixels: NDArray) -> NDArray:
        return pixels[..., :3] if self.is_rgb and pixels.ndim == 3 else pixels

    def is_blank(self, pixels: NDArray) -> bool:
        return is_blank(pixels, self.is_rgb)

    def __deepcopy__(self, _: object) -> "Item":
        return self  # napari copies a layer's metadata, which must not read its images

    def __getstate__(self) -> dict[str, Any]:
        may_be_blank = False
        try:
            if self.pack:
                load = self.pack()
            else:
                load = partial(np.asarray, pixels := self.load())
                may_be_blank = self.is_blank(pixels) and self.may_be_blank()
        except InputError as error:
            load = partial(refuse, str(error))
        pack = partial(_itself, load) if self.pack else None
        return vars(self) | {
            "load": load,
            "pack": pack,
            "may_be_blank": partial(bool, may_be_blank),
        }


Collection = tuple[Item, ...]


def is_blank(pixels: NDArray, is_rgb: bool) -> bool:
    colours = pixels[..., :3] if is_rgb and pixels.ndim == 3 else pixels
    return bool((colours[0] == colours[0, 0]).all() and (colours[1:] == colours[0]).all())


def refuse(message: str) -> NDArray:
    """The `load` of an image that cannot be had."""
    raise InputError(message)


def _itself(load: Load) -> Load:
    return load
