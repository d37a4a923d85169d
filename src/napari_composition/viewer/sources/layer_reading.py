"""The images in one napari layer, with their axes and pixel size."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from napari.layers import Image
from napari_builtins.io import magic_imread

from ...common.errors import InputError
from ...formats import files
from ...formats.intake import Address, array_items, as_collection, finest
from ...images.axes import axes_of, channel_names, fitted, guess_axes
from ...images.item import Collection, Item
from ...images.limits import needs_tiles
from ...images.units import Placement, converted

PLUGIN = "napari-composition"
_AXIS_WORDS = {"time": "T", "frame": "T", "depth": "Z", "channel": "C", "channels": "C", "ch": "C"}


def layer_items(
    layer: Image, axes: str | None, without: Sequence[Address], volumes: bool = False
) -> Sequence[Item]:
    if path := file_behind(layer):
        left_out = [address for address in without if isinstance(address, str)]
        items = as_collection([path], axes, volumes=volumes, without=left_out)
        is_same = items[0].origin.shape == finest(layer.data).shape
        return _placed(items, layer, items[0].origin.axes if is_same else shown_axes(layer))
    data = finest(layer.data)
    if is_padded(layer):
        planes = zip(data, layer.metadata["names"], layer.metadata["sizes"], strict=True)
        cropped = [
            array_items(plane[:down, :across], name)[0] for plane, name, (down, across) in planes
        ]
        return _placed(cropped, layer, shown_axes(layer))
    letters = axes_of(data.shape, axes or guessed_axes(layer), layer.name)
    is_ragged = _opened_path(layer) is not None and getattr(data, "name", "").startswith("stack-")
    data = layer.data if volumes and needs_tiles(data.shape) else data  # with its levels
    held = array_items(data, layer.name, letters, is_ragged=is_ragged, volumes=volumes)
    return _placed(held, layer, letters)


def are_channels(layers: Sequence[Image]) -> bool:
    """Whether napari blends them into one picture, as it does when it splits a channel axis."""
    return could_be_channels(layers) and all(at.blending == "additive" for at in layers[1:])


def could_be_channels(layers: Sequence[Image]) -> bool:
    grids = {(finest(at.data).shape, tuple(at.scale), tuple(at.translate)) for at in layers}
    return len(layers) > 1 and len(grids) == 1 and not any(at.rgb for at in layers)


def channel_items(
    layers: Sequence[Image], axes: str | None, volumes: bool = False
) -> Sequence[Item]:
    """The images of which each layer holds one channel. `axes` are those of one layer."""
    first, arrays = layers[0], [finest(layer.data) for layer in layers]
    letters = axes_of(arrays[0].shape, axes or guessed_axes(first), first.name)
    is_lazy = not all(isinstance(each, np.ndarray) for each in arrays)
    data = da.stack([*map(da.asarray, arrays)], -1) if is_lazy else np.stack(arrays, -1)
    if volumes and needs_tiles(arrays[0].shape) and all(at.multiscale for at in layers):
        levels = zip(*(layer.data for layer in layers), strict=False)
        data = type(first.data)([da.stack([*map(da.asarray, own)], -1) for own in levels])
    name = " + ".join(layer.name for layer in layers)
    items = array_items(data, name, letters + "C", volumes=volumes)
    # Settings list channels with commas between them.
    stated = [layer.name.replace(",", " ").replace(";", " ") for layer in layers]
    names = channel_names(data.shape, letters + "C", stated)
    return _placed([replace(item, channels=names) for item in items], first, letters)


def origin_paths(images: Collection) -> list[Path]:
    """The files that the images came from, if they all came from files."""
    paths = dict.fromkeys(item.origin.path for item in images)
    return [] if None in paths else [*filter(None, paths)]


def is_padded(layer: Image) -> bool:
    """Whether it is a stack of this plugin's, with images of any size in its corners."""
    names, sizes = layer.metadata.get("names"), layer.metadata.get("sizes")
    return bool(names and sizes and layer.ndim == 3 and len(sizes) == len(finest(layer.data)))


def file_behind(layer: Image) -> Path | None:
    """The folder or file whose pixels the layer still holds.

    Those are read again, since napari ignores EXIF rotation, CMYK, 16-bit colour and pixel sizes.
    """
    if (path := _opened_path(layer)) is None:
        return None
    data = finest(layer.data)
    made_by = getattr(data, "name", "")  # a Dask array is named after its last operation
    if files.is_zarr(path):
        return path if made_by.startswith("from-zarr-") and _file_axes(layer) else None
    if path.is_dir():
        return path if made_by.startswith("stack-") else None
    if made_by or path.suffix.lower() not in files.IMAGE_SUFFIXES or not path.is_file():
        return None
    with files.reading(path):
        return path if np.array_equal(magic_imread(str(path)), data) else None


def guessed_axes(layer: Image) -> str:
    """By its file, else by the labels of its axes, else by its shape."""
    shape = finest(layer.data).shape
    if stated := _file_axes(layer):
        return stated
    guess = shown_axes(layer) if layer.rgb else guess_axes(shape)
    words = (str(label).lower() for label in layer.axis_labels)
    labelled = [_AXIS_WORDS.get(word, word.upper()) for word in words] + ["S"] * layer.rgb
    letters = (new if new in [*"TZCYXS"] else old for new, old in zip(labelled, guess, strict=True))
    with suppress(InputError):
        return fitted("".join(letters), shape, layer.name)
    return guess


def shown_axes(layer: Image) -> str:
    return "N" * (layer.ndim - 2) + ("YXS" if layer.rgb else "YX")


def _opened_path(layer: Image) -> Path | None:
    is_opened = layer.source.reader_plugin == "napari" and layer.source.path
    return Path(layer.source.path) if is_opened else None


def _file_axes(layer: Image) -> str | None:
    if (path := _opened_path(layer)) and files.states_axes(path):
        with suppress(InputError):
            if (stack := files.open_stacks(path)[0]).shape == finest(layer.data).shape:
                return stack.axes
    return None


def _placed(items: Sequence[Item], layer: Image, axes: str) -> Sequence[Item]:
    """A scale that was given to the layer wins over what its files state."""
    placement = _placement(layer, axes)
    is_deep = "Z" in axes and items[0].is_volume and layer.scale[axes.index("Z")] != 1
    if placement == Placement() and not is_deep:
        return items
    depth = axes.find("Z") if "Z" in axes else axes.rfind("N", 0, layer.ndim)
    length = (layer.scale[depth], str(layer.units[depth])) if depth >= 0 else (None, None)
    spacing = converted(length, placement.unit)

    def placed(item: Item) -> Item:
        if not item.is_volume:
            return replace(item, placement=placement, origin=replace(item.origin, spacing=spacing))
        step, start = item.placement.scale[0], item.placement.translate[0]
        if "Z" in axes:
            step = spacing or float(layer.scale[depth])
            start = float(layer.translate[depth] * step / layer.scale[depth])
        deep = Placement((step, *placement.scale), (start, *placement.translate), placement.unit)
        return replace(item, placement=deep, origin=replace(item.origin, spacing=step))

    if items[0].origin.path and placed(items[0]).placement == items[0].placement:
        return items  # it came from the first file, and the others have their own
    return list(map(placed, items))


def plane_axes(layer: Image, axes: str) -> tuple[int, int]:
    """Which of the layer's axes are the rows and columns of its images."""
    rows, columns = axes.index("Y"), axes.index("X")
    return (rows, columns) if columns < layer.ndim else (layer.ndim - 2, layer.ndim - 1)


def _placement(layer: Image, axes: str) -> Placement:
    both = list(plane_axes(layer, axes))
    units: list[Any] = [layer.units[axis] for axis in both]
    # Columns may have another unit than rows, but an area has only one.
    factor = converted((1, str(units[1])), str(units[0])) or 1
    (height, width), (top, left) = layer.scale[both].tolist(), layer.translate[both].tolist()
    return Placement((height, width * factor), (top, left * factor), str(units[0]))
