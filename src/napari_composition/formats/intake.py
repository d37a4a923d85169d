"""Turns whatever the user passes as images into a collection of checked, lazily read items."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.checksums import checksum
from ..common.errors import BadImages, InputError
from ..images.axes import axes_of, has_rgb, spelled
from ..images.item import Collection, Item, Load, Origin, is_blank
from ..images.limits import check_count, checked_size
from ..images.stack import Stack
from ..images.units import Placement
from . import files
from .video_files import VIDEO_SUFFIXES, open_video

__all__ = ["Collection", "Item", "Origin", "Placement", "array_items", "as_collection"]

Address = str | tuple[str, int]  # a file, or one image of a file or of a named array


def as_collection(
    images: Any,
    axes: str | None = None,
    *,
    faults: dict[Any, str] | None = None,
    without: Iterable[Address] = (),
) -> Collection:
    """Take an array, a stack, a file, a folder, or a list of those or of items.

    `axes` are those of each array, TIFF and Zarr. Files that cannot be used are refused together,
    as `BadImages`. If `faults` is given, their messages go into it and the rest are returned.
    The images at the addresses in `without` are left out.
    """
    axes = None if axes is None else spelled(axes)
    is_one = isinstance(images, str | PathLike | Item) or hasattr(images, "shape")
    if not is_one and not isinstance(images, Iterable):
        raise InputError(f"Expected arrays, files or a folder, not {type(images).__name__}.")
    items: list[Item] = []
    bad: dict[Hashable, str] = {}
    omitted = set(without)
    for number, source in enumerate([images] if is_one else images):
        if isinstance(source, str | PathLike):
            paths = [path for path in files.expanded(source) if str(path) not in omitted]
            check_count(len(paths), "The input")
            for path in paths:
                try:
                    items += _file_items(path, axes)
                except InputError as error:
                    bad[path] = str(error)
                check_count(len(items), "The input")
        elif isinstance(source, Item):
            items.append(source)
        else:
            name = "image" if is_one else f"image_{number:03d}"
            items += array_items(source, name, axes, single=not is_one)
        check_count(len(items), "The input")
    items = [item for item in items if address_of(item) not in omitted] if omitted else items
    if faults is not None:
        faults.update(bad)
    if bad and (faults is None or not items):
        raise BadImages(bad)
    if not items:
        raise InputError("All images are left out." if omitted else "No images were given.")
    return tuple(items)


def address_of(image: Item | Path) -> Address:
    if isinstance(image, Path):
        return str(image)
    if image.path and not image.rate:
        return str(image.path)
    return str(image.origin.path or image.origin.name), image.origin.index


def array_items(
    array: Any, name: str, axes: str | None = None, *, single: bool = False, is_ragged: bool = False
) -> list[Item]:
    """The images in a NumPy, Dask or Zarr array. See `guess_axes` for `single`.

    `is_ragged` is for a lazy stack of files, which claims the first file's shape for them all.
    """
    if not hasattr(array, "shape"):
        raise InputError(f"{name} is a {type(array).__name__}, not an array or a path.")
    array = finest(array)
    stack = Stack.of(array, axes_of(tuple(array.shape), axes, name, single=single))
    _check_limits([stack], name)
    identity = None if is_ragged else _identity(array)
    items = _items([stack], name, None, identity, is_lazy=not isinstance(array, np.ndarray))
    return items if identity else [_keyed_by_pixels(item) for item in items]


def finest(array: Any) -> Any:
    """The array itself, or the first level of napari's multiscale data."""
    return array[0] if hasattr(array, "shapes") else array


def _file_items(path: Path, axes: str | None) -> list[Item]:
    is_video = path.suffix.lower() in VIDEO_SUFFIXES
    stacks = [open_video(path)] if is_video else files.open_stacks(path, axes)
    _check_limits(stacks, path.name)
    items = _items(stacks, path.name, path, _checksum(path), is_lazy=path.is_dir())
    if is_video:
        return [replace(item, path=path) for item in items]
    if len(items) != 1 or path.is_dir():
        return items
    load, pack = partial(_load_file, path, axes), partial(_pack_file, path, axes)
    return [replace(items[0], name=path.name, path=path, load=load, pack=pack)]


def _check_limits(stacks: Sequence[Stack], name: str) -> None:
    for stack in stacks:
        checked_size(stack.shape, stack.axes, name)
    check_count(sum(stack.count for stack in stacks), name)


def _items(
    stacks: Sequence[Stack], name: str, path: Path | None, identity: str | None, *, is_lazy: bool
) -> list[Item]:
    count = sum(stack.count for stack in stacks)
    items: list[Item] = []
    may_be_blank: Callable[[], bool] = bool
    if count > 1:
        may_be_blank = cache(partial(_has_content, stacks))
    for stack in stacks:
        shape = (stack.shape[stack.axes.index("Y")], stack.shape[stack.axes.index("X")])
        stated = (stack.spacing, stack.interval, stack.orientation, identity if path else None)
        is_rgb = has_rgb(stack.shape, stack.axes)
        for plane in range(stack.count):
            origin = Origin(
                path, name, is_lazy, stack.axes, stack.shape, len(items), plane, *stated
            )
            label = origin.stem if count == 1 else f"{origin.stem}_{len(items):03d}"
            key, load = (path, identity, stack.axes, len(items)), partial(stack.read, plane)
            known = (origin, stack.placement, stack.rate, may_be_blank)
            items.append(Item(key, shape, is_rgb, label, label, None, load, *known))
    return items


def _identity(array: Any) -> str | None:
    """What tells a lazy array from all others without decoding it, if anything does."""
    if type(array).__module__.startswith("dask."):
        return array.name
    if isinstance(root := getattr(getattr(array, "store", None), "root", None), Path):
        return _checksum(root / array.path)
    return None


def _checksum(path: Path) -> str:
    with files.reading(path):
        return checksum(path)


def _keyed_by_pixels(item: Item) -> Item:
    plane = item.load()
    key = (hashlib.sha256(np.ascontiguousarray(plane).data).digest(), plane.dtype.str)
    return replace(item, key=key, shape=checked_size(plane.shape[:2], "YX", item.name))


def _has_content(stacks: Sequence[Stack]) -> bool:
    return any(
        not is_blank(stack.read(plane), has_rgb(stack.shape, stack.axes))
        for stack in stacks
        for plane in range(stack.count)
    )


def _load_file(path: Path, axes: str | None, data: bytes | None = None) -> NDArray:
    stack = files.open_stacks(path, axes, data)[0]
    checked_size(stack.shape, stack.axes, path.name)  # the file may have been replaced since
    return stack.read(0)


def _pack_file(path: Path, axes: str | None) -> Load:
    with files.reading(path):
        return partial(_load_file, path, axes, path.read_bytes())
