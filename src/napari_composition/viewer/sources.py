"""From the user's layers and files to a collection, and its place in the viewer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image
from napari_builtins.io import magic_imread

from ..core.axes import channels_last, guess_axes, plane_index
from ..core.files import IMAGE_SUFFIXES
from ..core.intake import Collection, Item, Placement, array_items, as_collection
from ..core.pixels import resize, to_rgb8
from .frame import Frame, Geometry

_THUMBNAIL, _ALIKE_GREY_LEVELS = (32, 32), 3


@dataclass(frozen=True)
class Source:
    """What the user chose as input: layers, or else files and folders."""

    layers: tuple[Image, ...] = ()
    paths: tuple[Path, ...] = ()

    def read(self) -> Frame:
        """Slow, as it reads headers and hashes pixels. Changes no layer, so any thread will do."""
        if self.paths:
            return Frame.stacked(as_collection(self.paths))
        images = layer_images(*self.layers)
        frame = _over(self.layers[0], images) if len(self.layers) == 1 else None
        return frame or Frame.stacked(images, self.layers)


def input_layers(viewer: ViewerModel) -> list[Image]:
    """The image layers that are the user's own, or a task's main result."""
    return [
        layer
        for layer in viewer.layers
        if isinstance(layer, Image)
        and layer.metadata.get("is_result", "stage" not in layer.metadata)
    ]


def layer_images(*layers: Image) -> Collection:
    """The images in napari layers, with their pixel sizes, as the widgets read them."""
    return as_collection(
        [replace(item, placement=_placement(layer)) for layer in layers for item in _items(layer)]
    )


def find_frame(viewer: ViewerModel, images: Collection) -> Frame:
    """Lay the images over a layer that shows them already, if there is one."""
    frames = (_over(layer, images) for layer in reversed(input_layers(viewer)))
    return next(filter(None, frames), None) or Frame.stacked(images)


def file_behind(layer: Image) -> Path | None:
    """The folder or file whose pixels the layer still holds.

    Those are read again, since napari ignores EXIF rotation, CMYK and 16-bit colour.
    """
    if layer.source.reader_plugin != "napari" or not layer.source.path or layer.multiscale:
        return None
    path, is_lazy = Path(layer.source.path), not isinstance(layer.data, np.ndarray)
    if path.is_dir():
        return path if is_lazy and path.suffix != ".zarr" else None
    if is_lazy or path.suffix.lower() not in IMAGE_SUFFIXES or not path.is_file():
        return None
    return path if np.array_equal(magic_imread(str(path)), layer.data) else None


def _items(layer: Image) -> Sequence[Item]:
    if path := file_behind(layer):
        return as_collection(path)
    data, names, sizes = _finest(layer), layer.metadata.get("names"), layer.metadata.get("sizes")
    if names and sizes and len(sizes) == len(data):  # a padded stack
        return [
            array_items(plane[:height, :width], name)[0]
            for plane, name, (height, width) in zip(data, names, sizes, strict=True)
        ]
    return array_items(
        data, layer.name, _shown_axes(layer) if layer.rgb else guess_axes(data.shape)
    )


def _over(layer: Image, images: Collection) -> Frame | None:
    """The frame of the layer itself, if it shows just these images."""
    data, axes = _finest(layer), _shown_axes(layer)
    lead, size = data.shape[: layer.ndim - 2], data.shape[layer.ndim - 2 : layer.ndim]
    if layer.source.path and images[0].path and len(images) > 1:
        return None  # napari lists a folder in its own order, and misstates its sizes
    if len(images) != math.prod(lead):
        is_channels = len(images) == 1 and images[0].shape == size
        return (
            Frame(images, (), Geometry.of(layer).plane(), False, (layer,)) if is_channels else None
        )
    frame = Frame(images, lead, Geometry.of(layer), False, (layer,))
    if frame.size != size:
        return None
    for index in {0, len(images) - 1}:
        item = images[index]
        shown = channels_last(np.asarray(data[plane_index(data.shape, axes, index)]), axes)
        if not _alike(shown[: item.shape[0], : item.shape[1]], item.read(may_be_constant=True)):
            return None
    return frame


def _alike(first: Any, second: Any) -> bool:
    """Equal but for bit depth and the rounding of different decoders."""
    one, other = (resize(to_rgb8(each), _THUMBNAIL).astype(int) for each in (first, second))
    return bool(np.abs(one - other).mean() <= _ALIKE_GREY_LEVELS)


def _finest(layer: Image) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def _shown_axes(layer: Image) -> str:
    return "N" * (layer.ndim - 2) + ("YXS" if layer.rgb else "YX")


def _placement(layer: Image) -> Placement:
    units = layer.units[-2:]
    # Columns may have another unit than rows, but an area has only one.
    factor = 1 if units[0] == units[1] else (1 * units[1]).to(units[0]).magnitude
    (height, width), (top, left) = layer.scale[-2:].tolist(), layer.translate[-2:].tolist()
    return Placement((height, width * factor), (top, left * factor), str(units[0]))
