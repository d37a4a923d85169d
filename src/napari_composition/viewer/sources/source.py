"""From the user's layers and files to a collection, and its place in the viewer."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image
from napari.utils import Colormap

from ...common.errors import InputError
from ...formats import files
from ...formats.intake import Address, as_collection, finest
from ...formats.video import is_video_file
from ...formats.video_lists import listed_videos
from ...images.axes import IN_IMAGE, axes_of
from ...images.channels import merge_by_words
from ...images.item import Collection, Item
from ...images.pixels import as_plane, resize, to_rgb8
from ...images.stack import Stack
from ...runs.reopen import load
from .frame import Frame, Geometry
from .layer_reading import (
    are_channels,
    channel_items,
    guessed_axes,
    is_padded,
    layer_items,
    origin_paths,
    plane_axes,
    shown_axes,
)

Layout = tuple[tuple[int, ...], str]  # a shape and its axes
_THUMBNAIL, _ALIKE_GREY_LEVELS = (32, 32), 3
_COMPARED = {2: 1024, 3: 64}  # the side of the window by which a large image is recognised


@dataclass(frozen=True)
class Source:
    """What the user chose as input: layers, files and folders, or those of a saved run.

    See `as_collection` for `axes`, `without` and `volumes`.
    """

    layers: tuple[Image, ...] = ()
    paths: tuple[Path, ...] = ()
    axes: str | None = None
    without: tuple[Address, ...] = ()
    saved: tuple[Path, str] | None = None  # a run, and which of its collections
    given: Collection = ()  # images that have neither a file nor a layer
    merges: bool | None = None  # the layers are one image's channels; None goes by their look
    channel_files: tuple[str, ...] = ()  # see `merge_by_words`
    volumes: bool = field(default=False, compare=False)  # the task decides this

    @property
    def is_merged(self) -> bool:
        return are_channels(self.layers) if self.merges is None else self.merges

    @property
    def files(self) -> list[Path]:
        """The paths, with a folder of nothing but videos as its files."""
        return [each for path in self.paths for each in listed_videos(path) or [path]]

    @property
    def files_name(self) -> str:
        if self.saved:
            return f"Saved run: {self.saved[0].name}"
        if self.given:
            return "Those of the sample"
        return self.paths[0].name if len(self.paths) == 1 else f"{len(self.paths)} files"

    @property
    def left_out(self) -> tuple[tuple[str, str], ...]:
        """The rows of left_out.csv."""
        return tuple((_name(address), "Left out in the widget.") for address in self.without)

    @property
    def is_several(self) -> bool:
        """Whether it is more than one array or file."""
        opened = [Path(layer.source.path) for layer in self.layers if layer.source.path]
        is_folder = any(
            path.is_dir() and not files.is_zarr(path) for path in (*self.paths, *opened)
        )
        return is_folder or (len(self.paths + self.layers) > 1 and not self.is_merged)

    @property
    def holds_videos(self) -> bool:
        """Video files, a time-lapse, or several stacks, which the Python calls take for videos."""
        opened = (layer.source.path for layer in self.layers)
        if any(map(is_video_file, (*self.files, *opened))):
            return True
        if len(self.layers) == 1 and is_padded(self.layers[0]):
            return "T" in guessed_axes(self.layers[0])
        shape, axes = self.layout() or ((), "")
        with suppress(InputError):  # a run will report it
            axes = axes_of(shape, self.axes or axes, "")
            lead = [
                axis
                for size, axis in zip(shape, axes, strict=True)
                if size > 1 and axis not in IN_IMAGE
            ]
            return lead == ["T"] or (lead == ["N"] and len(self.layers) > 1 and self.is_several)
        return False

    def read(self) -> Frame:
        """Slow, as it reads headers and hashes pixels. Changes no layer, so any thread will do."""
        collect = partial(as_collection, volumes=self.volumes, without=self.without)
        if self.saved:
            return Frame.stacked(collect(load(self.saved[0]).values.by_name[self.saved[1]]))
        if self.given:
            return Frame.stacked(self.given)
        if self.paths:
            return Frame.stacked(self._by_words(collect(self.files, self.axes)))
        colormaps = self._layer_items()
        images = self._by_words(collect([item for item, _ in colormaps]))
        first = self.layers[0]
        is_one = len(self.layers) == 1 or self.is_merged
        if is_one and (frame := _over(first, images, are_its_own=True)):
            return replace(frame, sources=self.layers)
        axes, geometry = _axes_in(first, images), None
        depth = [axes.find("Z")] * images[0].is_volume
        if -1 not in depth:
            geometry = Geometry.of(first).plane([*depth, *plane_axes(first, axes)])
        return replace(Frame.stacked(images, self.layers, geometry), colormaps=dict(colormaps))

    def _by_words(self, images: Collection) -> Collection:
        return merge_by_words(images, self.channel_files) if self.channel_files else images

    def _layer_items(self) -> list[tuple[Item, Colormap | None]]:
        if self.is_merged:
            return [(item, None) for item in channel_items(self.layers, self.axes, self.volumes)]
        return [
            (item, layer.colormap)
            for layer in self.layers
            for item in layer_items(layer, self.axes, self.without, self.volumes)
        ]

    def layout(self) -> Layout | None:
        """That of the first array or file whose axes could be read in another way. Quick."""
        with suppress(InputError):  # a run will report it
            if not self.layers:
                return _file_layout(self.paths)
            layer = self.layers[0]
            if layer.source.reader_plugin == "napari" and layer.source.path:
                path = Path(layer.source.path)
                is_folder = path.is_dir() and not files.is_zarr(path)
                if is_folder or path.suffix.lower() in files.IMAGE_SUFFIXES - files.TIFF_SUFFIXES:
                    return _file_layout([path])
            if not is_padded(layer):
                return finest(layer.data).shape, guessed_axes(layer)
        return None


def input_layers(viewer: ViewerModel) -> list[Image]:
    """The image layers that are the user's own, or a task's main result."""
    return [
        layer
        for layer in viewer.layers
        if isinstance(layer, Image)
        and layer.metadata.get("is_result", "stage" not in layer.metadata)
    ]


def layer_images(*layers: Image, without: Sequence[Address] = (), **options: Any) -> Collection:
    """The images in napari layers, with their pixel sizes, as the widgets read them.

    The options are `axes`, `merges` and `volumes`, as for a `Source`.
    """
    source = Source(layers, without=tuple(without), **options)
    items = [item for item, _ in source._layer_items()]
    return as_collection(items, volumes=source.volumes, without=without)


def find_frame(viewer: ViewerModel, images: Collection) -> Frame:
    """Lay the images over a layer that shows them already, if there is one."""
    frames = (_over(layer, images) for layer in reversed(input_layers(viewer)))
    return next(filter(None, frames), None) or Frame.stacked(images)


def _name(address: Address) -> str:
    if isinstance(address, str):
        return Path(address).name
    return f"plane {address[1]} of {Path(address[0]).name}"


def _file_layout(paths: Sequence[Path]) -> Layout | None:
    for path in (each for source in paths for each in files.expanded(source)):
        if files.states_axes(path):
            stack = files.open_stacks(path)[0]
            return stack.shape, stack.axes
    return None


def _axes_in(layer: Image, images: Collection) -> str:
    """The layer's axes as the images were read from it, or else as napari shows them."""
    origin, shape = images[0].origin, finest(layer.data).shape
    if (origin.shape[:-1], origin.axes[-1]) == (shape, "C"):  # the layer is one of the channels
        return origin.axes[:-1]
    return origin.axes if origin.shape == shape else shown_axes(layer)


def _over(layer: Image, images: Collection, *, are_its_own: bool = False) -> Frame | None:
    """The frame of the layer itself, if it shows just these images."""
    spatial = "ZYX"[-len(images[0].shape) :]
    data, count = finest(layer.data), layer.ndim - len(spatial)
    axes = _axes_in(layer, images)
    if count < 0 or axes[count : layer.ndim] != spatial:
        return None
    lead, geometry = list(data.shape[:count]), Geometry.of(layer)
    for axis in range(count):
        if axes[axis] in "CS":  # one result serves all channels
            lead[axis], geometry = 1, geometry.spanning(axis, lead[axis])
    if len(images) != math.prod(lead):
        return None
    if len(images) == 1 and tuple(lead) != data.shape[:count]:
        lead, geometry = [], geometry.plane(range(count, layer.ndim))
    frame = Frame(images, tuple(lead), geometry, False, (layer,))
    if frame.size != data.shape[count : layer.ndim]:
        return None
    if are_its_own and not images[0].origin.path:
        return frame
    if layer.source.path and (len(origin_paths(images)) > 1 or images[0].origin.orientation > 1):
        return None  # napari lists a folder in its own order, misstates its sizes and ignores EXIF
    return frame if _shows(Stack.of(data, axes, frame.is_volume), images) else None


def _shows(stack: Stack, images: Collection) -> bool:
    """Whether its ends equal the images, but for bit depth and the rounding of decoders."""
    for index in {0, len(images) - 1}:
        item = images[index]
        window = None
        if item.is_tiled:
            window = tuple(slice(n // 2, n // 2 + _COMPARED[len(item.shape)]) for n in item.shape)
        try:
            shown = stack.read(index, window or ())[*map(slice, item.shape)]
            pair = shown, item.read(window=window, may_be_constant=True)
        except InputError:  # a run will report it
            return False
        flat = (as_plane(each, item.is_volume) for each in pair)
        one, other = (resize(to_rgb8(_three(each)), _THUMBNAIL).astype(int) for each in flat)
        if np.abs(one - other).mean() > _ALIKE_GREY_LEVELS:
            return False
    return True


def _three(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., [0, 1, 1]] if pixels.shape[2:] == (2,) else pixels
