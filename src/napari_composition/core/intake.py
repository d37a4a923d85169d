"""Turns whatever the user passes as images into a collection of checked, lazily read items."""

import hashlib
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import files
from .axes import channels_last, guess_axes, plane_indices
from .errors import InputError
from .video_files import VIDEO_SUFFIXES, VideoFile

MIN_SIDE = 16
MAX_PIXELS = 150_000_000
MAX_FILE_VALUES = 2**32
MAX_ITEMS = 100_000


@dataclass(frozen=True)
class Placement:
    """Where an image's pixels lie in the user's own units, as (row, column)."""

    scale: tuple[float, float] = (1.0, 1.0)
    translate: tuple[float, float] = (0.0, 0.0)
    unit: str = "pixel"


@dataclass(frozen=True)
class Item:
    """One image. Items are equal when their pixels are, which is what keys the stage cache."""

    key: Hashable
    shape: tuple[int, int]
    is_rgb: bool  # else its channels are unrelated, and a fourth one is not alpha
    name: str = field(compare=False)
    stem: str = field(compare=False)  # names the files that are saved for this image
    path: Path | None = field(compare=False)
    load: Callable[[], NDArray] = field(compare=False, repr=False)
    placement: Placement = field(default=Placement(), compare=False)
    rate: Fraction | None = field(default=None, compare=False)  # frames a second, in a video file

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
        if may_be_constant:
            return pixels
        colours = self.without_alpha(pixels)
        if (colours[0] == colours[0, 0]).all() and (colours[1:] == colours[0]).all():
            raise InputError(f"{self.name} is constant: every pixel has the same value.")
        return pixels

    def without_alpha(self, pixels: NDArray) -> NDArray:
        return pixels[..., :3] if self.is_rgb and pixels.ndim == 3 else pixels


Collection = tuple[Item, ...]


def as_collection(images: Any) -> Collection:
    """Take an array, a stack, a file, a folder, or a list of those or of items."""
    if isinstance(images, str | PathLike | Item) or hasattr(images, "shape"):
        items = _items(images, "image", single=False)
    elif isinstance(images, Iterable):
        items = [
            item
            for number, source in enumerate(images)
            for item in _items(source, f"image_{number:03d}", single=True)
        ]
    else:
        raise InputError(f"Expected arrays, files or a folder, not {type(images).__name__}.")
    if not items:
        raise InputError("No images were given.")
    _check_count(len(items), "The input")
    return tuple(items)


def array_items(array: Any, name: str, axes: str | None = None) -> list[Item]:
    """The images in a NumPy, Dask or Zarr array. See `guess_axes` for the letters of `axes`."""
    axes = axes or guess_axes(array.shape)
    _checked_shape(array.shape, axes, name)
    indices = plane_indices(array.shape, axes)
    items = []
    for number, index in enumerate(indices):
        label = _numbered(name, number, len(indices))
        load = partial(_load_plane, array, index, axes)
        plane = load()
        key = (hashlib.sha256(np.ascontiguousarray(plane).data).digest(), plane.dtype.str)
        # A lazy stack of files claims the first file's shape for all of them.
        shape = _checked_shape(plane.shape[:2], "YX", label)
        items.append(Item(key, shape, "C" not in axes, label, label, None, load))
    return items


def _items(source: Any, name: str, *, single: bool) -> list[Item]:
    if isinstance(source, Item):
        return [source]
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser().absolute()
        paths = files.list_images(path) if path.is_dir() else [path]
        return [item for path in paths for item in _file_items(path)]
    if not hasattr(source, "shape"):
        raise InputError(f"{name} is a {type(source).__name__}, not an array or a path.")
    return array_items(source, name, guess_axes(source.shape, single=single))


def _file_items(path: Path) -> list[Item]:
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return _video_items(path)
    layout, axes = files.read_layout(path)
    shape = _checked_shape(layout, axes, path.name)
    if math.prod(layout) > MAX_FILE_VALUES:
        raise InputError(f"{path.name} holds over {MAX_FILE_VALUES:,} values. Split it up.")
    indices = plane_indices(layout, axes)
    if len(indices) > 1:  # decode a stack once, not once a plane
        return array_items(files.read_pixels(path), path.stem, axes)
    status = path.stat()
    key = (path, status.st_mtime_ns, status.st_size)
    load = partial(_load_file, path, indices[0], axes)
    return [Item(key, shape, "C" not in axes, path.name, path.stem, path, load)]


def _video_items(path: Path) -> list[Item]:
    video, status = VideoFile(path), path.stat()
    shape = _checked_shape((video.count, *video.shape), "NYX", path.name)
    items = []
    for number in range(video.count):
        key, load = (path, status.st_mtime_ns, status.st_size, number), partial(video.read, number)
        name = _numbered(path.stem, number, video.count)
        items.append(Item(key, shape, True, name, name, path, load, rate=video.rate))
    return items


def _load_plane(array: Any, index: tuple[int | slice, ...], axes: str) -> NDArray:
    return channels_last(np.asarray(array[index]), axes)


def _load_file(path: Path, index: tuple[int | slice, ...], axes: str) -> NDArray:
    return _load_plane(files.read_pixels(path), index, axes)


def _numbered(name: str, number: int, count: int) -> str:
    return name if count == 1 else f"{name}_{number:03d}"


def _checked_shape(layout: tuple[int, ...], axes: str, name: str) -> tuple[int, int]:
    height, width = layout[axes.index("Y")], layout[axes.index("X")]
    size = f"{name} is {height} x {width} pixels"
    if min(height, width) < MIN_SIDE:
        raise InputError(f"{size}: too small. Each side needs at least {MIN_SIDE}.")
    if height * width > MAX_PIXELS:
        raise InputError(f"{size}: over the limit of {MAX_PIXELS // 10**6} megapixels.")
    _check_count(
        math.prod(n for n, axis in zip(layout, axes, strict=True) if axis not in "YXCS"), name
    )
    return height, width


def _check_count(count: int, name: str) -> None:
    if count > MAX_ITEMS:
        raise InputError(f"{name} has {count:,} images: over the limit of {MAX_ITEMS:,}.")
