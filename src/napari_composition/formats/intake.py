"""Turns whatever the user passes as images into a collection of checked, lazily read items."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..common.checksums import checksum
from ..common.errors import BadImages, InputError
from ..images.axes import axes_of, spelled
from ..images.item import Collection, Item, Origin, is_blank, load_from
from ..images.levels import blocks
from ..images.limits import check_count, checked_size
from ..images.stack import Stack
from ..images.units import Placement
from . import files
from .video_files import VIDEO_SUFFIXES, open_video

__all__ = ["Collection", "Item", "Origin", "Placement", "array_items", "as_collection"]

Address = str | tuple[str, int]  # a file, or one image of a file or of a named array
_HASHED = {2: (2048, 8192), 3: (64, 512, 512)}
_DECODED: WeakKeyDictionary[Item, list[Any]] = WeakKeyDictionary()  # the last two images' pixels
_DECODING = Lock()


def as_collection(
    images: Any,
    axes: str | None = None,
    *,
    volumes: bool = False,
    tiles: bool | None = None,
    faults: dict[Any, str] | None = None,
    without: Iterable[Address] = (),
) -> Collection:
    """Take an array, a stack, a file, a folder, or a list of those or of items.

    `axes` are those of each array and stack. With `volumes`, Z is the depth of one image.
    With `tiles`, which follows `volumes` if it is left out, the limits are those of Find objects.
    Files that cannot be used are refused together, as `BadImages`. If `faults` is given, their
    messages go into it and the rest are returned. The images at the addresses in `without` are
    left out.
    """
    axes, tiles = None if axes is None else spelled(axes), volumes if tiles is None else tiles
    is_one = isinstance(images, str | PathLike | Item) or hasattr(images, "shape")
    if not is_one and not isinstance(images, Iterable):
        raise InputError(f"Expected arrays, files or a folder, not {type(images).__name__}.")
    items: list[Item] = []
    bad: dict[Hashable, str] = {}
    omitted = set(without)
    in_sets: set[Path] = set()  # any file of a set gives all of it, so the others are passed over
    for number, source in enumerate([images] if is_one else images):
        if isinstance(source, str | PathLike):
            paths = [path for path in files.expanded(source) if str(path) not in omitted]
            check_count(len(paths), "The input")
            for path in (path for path in paths if path not in in_sets):
                try:
                    stacks = _open(path, axes, volumes)
                    items += _file_items(path, stacks, axes, tiles)
                    in_sets.update(together if len(together := stacks[0].files) > 1 else ())
                except InputError as error:
                    bad[path] = str(error)
                check_count(len(items), "The input")
        elif isinstance(source, Item):
            if source.is_volume and not volumes:
                raise InputError(f"{source.name} is a volume, and this task takes planes.")
            items.append(source if tiles else source.for_task(False))
        else:
            name = "image" if is_one else f"image_{number:03d}"
            items += array_items(
                source, name, axes, single=not is_one, volumes=volumes, tiles=tiles
            )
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
    array: Any,
    name: str,
    axes: str | None = None,
    *,
    single: bool = False,
    is_ragged: bool = False,
    volumes: bool = False,
    tiles: bool | None = None,
) -> list[Item]:
    """The images in a NumPy, Dask, Zarr or multiscale array. See `guess_axes` for `single`.

    `is_ragged` is for a lazy stack of files, which claims the first file's shape for them all.
    """
    if not hasattr(array, "shape"):
        raise InputError(f"{name} is a {type(array).__name__}, not an array or a path.")
    stack = Stack.of(array, axes_of(tuple(array.shape), axes, name, single=single), volumes)
    _check_limits([stack], name, tiles := volumes if tiles is None else tiles)
    array = finest(array)
    identity = None if is_ragged else _identity(array)
    items = _items([stack], name, None, identity, is_lazy=not isinstance(array, np.ndarray))
    items = [item.for_task(tiles) for item in items]
    return items if identity else [_keyed_by_pixels(item) for item in items]


def by_windows(item: Item) -> Item:
    """For reading many windows. A file that can only be decoded whole is decoded once."""
    if all(_is_windowed(part.origin) for part in item.parts or [item]):
        return item
    with _DECODING:
        if (levels := _DECODED.get(item)) is None:
            for older in list(_DECODED)[:-1]:
                del _DECODED[older]
            levels = [item.load((), level) for level in range(1 + len(item.stored_levels))]
            _DECODED[item] = levels
    return replace(item, load=partial(load_from, levels))


def _is_windowed(origin: Origin) -> bool:
    return _has_windows(origin.path, origin.orientation) if origin.path else origin.is_lazy


def finest(array: Any) -> Any:
    """The array itself, or the first level of napari's multiscale data."""
    return array[0] if hasattr(array, "shapes") else array


def _open(path: Path, axes: str | None, volumes: bool) -> list[Stack]:
    is_video = path.suffix.lower() in VIDEO_SUFFIXES
    return [open_video(path)] if is_video else files.open_stacks(path, axes, volumes=volumes)


def _file_items(path: Path, stacks: Sequence[Stack], axes: str | None, tiles: bool) -> list[Item]:
    """A set of files goes by the name of its first."""
    first = stacks[0]
    path, *others = first.files or [path]
    has_windows = _has_windows(path, first.orientation)
    _check_limits(stacks, path.name, tiles and has_windows)
    identity = _checksum(path)
    if others:
        identity = checksum("".join([identity, *map(_checksum, others)]).encode())
    items = _items(stacks, path.name, path, identity, is_lazy=path.is_dir())
    items = [item.for_task(tiles) for item in items]
    if first.rate:
        return [replace(item, path=path) for item in items]
    if len(items) != 1 or path.is_dir():
        return items
    stays_open = first.files or (items[0].is_tiled and has_windows)
    load = items[0].load if stays_open else files.ImageFile(path, axes, first.volumes)
    return [replace(items[0], name=path.name, path=path, load=load)]


def _has_windows(path: Path, orientation: int) -> bool:
    """Whether a part of the file's image can be read without decoding all of it."""
    return orientation == 1 and (path.suffix.lower() in files.TIFF_SUFFIXES or path.is_dir())


def _check_limits(stacks: Sequence[Stack], name: str, tiles: bool) -> None:
    for stack in stacks:
        checked_size(stack.shape, stack.axes, name, volumes=stack.volumes, tiles=tiles)
    check_count(sum(stack.count for stack in stacks), name)


def _items(
    stacks: Sequence[Stack], name: str, path: Path | None, identity: str | None, *, is_lazy: bool
) -> list[Item]:
    count = sum(stack.count for stack in stacks)
    checked = identity if path else None
    items: list[Item] = []
    may_be_blank: Callable[[], bool] = bool
    if count > 1:
        may_be_blank = cache(partial(_has_content, stacks))
    for stack in stacks:
        shape, *coarser = stack.levels
        # Results for a video are saved upright, as players show it, and not turned back.
        orientation = 1 if stack.rate else stack.orientation
        stated = (stack.spacing, stack.interval, orientation, checked, stack.is_volume, stack.about)
        known = (stack.placement, stack.rate, may_be_blank, stack.channels, tuple(coarser))
        for plane in range(stack.count):
            origin = Origin(
                path, name, is_lazy, stack.axes, stack.shape, len(items), plane, *stated
            )
            label = origin.stem if count == 1 else f"{origin.stem}_{len(items):03d}"
            key, load = (path, identity, stack.axes, len(items)), partial(stack.read, plane)
            items.append(Item(key, shape, stack.is_rgb, label, label, None, load, origin, *known))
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
    if item.is_tiled:  # it may not fit in memory
        digest = hashlib.sha256()
        for block in blocks(item.shape, _HASHED[len(item.shape)]):
            digest.update((pixels := np.ascontiguousarray(item.load(block))).data)
        return replace(item, key=(digest.digest(), pixels.dtype.str))
    pixels, count = item.load(), len(item.shape)
    key = (hashlib.sha256(np.ascontiguousarray(pixels).data).digest(), pixels.dtype.str)
    shape = checked_size(pixels.shape[:count], "ZYX"[-count:], item.name, volumes=True)
    return replace(item, key=key, shape=shape)


def _has_content(stacks: Sequence[Stack]) -> bool:
    return any(
        not is_blank(stack.read(plane), stack.is_rgb, stack.is_volume)
        for stack in stacks
        for plane in range(stack.count)
    )
