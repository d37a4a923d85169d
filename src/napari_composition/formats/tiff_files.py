"""Reading TIFF files: each series with its axes, one image or window at a time."""

import math
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ..common.errors import InputError
from ..images.axes import MAX_GUESSED_CHANNELS, RGB, Index, fitted, guess_axes, own_letters
from ..images.limits import TILED_PIXELS, check_piece
from ..images.orientation import TAG, of_tag
from ..images.stack import Stack
from .ome_sets import own_part
from .tiff_descriptions import Fields, imagej_fields, ome_fields


def open_tiff(source: Path | bytes, axes: str | None = None) -> list[Stack]:
    """A stack for each series, with the levels of its pyramid. Thumbnails are left out."""
    path = source if isinstance(source, Path) else None
    with _open(source) as tiff:
        if not tiff.ome_metadata:
            return _stacks(tiff, source, axes, [])
        ome, files = own_part(tiff.ome_metadata, path)
        if not (path and files):
            return _stacks(tiff, source, axes, ome_fields(ome))
    flags: dict[str, Any] = {"omexml": ElementTree.tostring(ome, "unicode"), "_multifile": True}
    if not all(map(Path.is_file, files)):  # tifffile would give zeros for their planes
        flags, files = {"is_ome": False}, (path,)
    with _open(source, is_mmstack=False, **flags) as tiff:
        return [replace(at, files=files) for at in _stacks(tiff, source, axes, ome_fields(ome))]


def _open(source: Path | bytes, **flags: Any) -> tifffile.TiffFile:
    file = source if isinstance(source, Path) else BytesIO(source)
    return tifffile.TiffFile(file, **{"_multifile": False, **flags})


def _stacks(
    tiff: tifffile.TiffFile, source: Path | bytes, axes: str | None, stated: list[Fields]
) -> list[Stack]:
    _check_whole(tiff)
    pyramids: list[list[Any]] = []
    for series in tiff.series:
        for level in series.levels:
            # tifffile takes any page of half the size for a level, even if the file does not.
            if level is series or (series.kind == "generic" and not level.keyframe.is_reduced):
                pyramids.append([])
            pyramids[-1].append(level)
    stacks, lock = [], Lock()
    images = [levels for levels in pyramids if not levels[0].keyframe.is_reduced] or pyramids[:1]
    for number, levels in enumerate(images):
        arrays, page = [_SeriesArray(level, source, lock) for level in levels], levels[0].keyframe
        letters = _own_axes(levels[0]) if axes is None else fitted(axes, arrays[0].shape, "it")
        fields = stated[min(number, len(stated) - 1)] if stated else imagej_fields(tiff, page)
        stack = Stack(arrays, letters, orientation=of_tag(page.tags.valueof(TAG)), **fields)
        stacks.append(stack if tiff.is_imagej else _in_plain_colours(stack, page))
    return stacks


def _check_whole(tiff: Any) -> None:
    """tifffile only logs that a file is cut short, and gives the pages that are left."""
    if not tiff.series:
        raise InputError("it is damaged, or holds no image")
    held = sum(each.size // max(each.keyframe.size, 1) for each in tiff.series)
    promised = 1 if tiff.is_ome else (tiff.imagej_metadata or {}).get("images", 1)
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    is_ended = tiff.filehandle.read(size := tiff.tiff.offsetsize) == bytes(size)
    if held < promised or not (is_ended or tiff.is_scanimage):
        raise InputError("it is cut short or damaged")


class _SeriesArray:
    """A series that is indexed like an array, and decodes only the pages or tiles that this needs.

    Only windows go through `aszarr`: importing Zarr takes longer than reading most files.
    """

    def __init__(self, series: Any, source: Path | bytes, lock: Lock) -> None:
        self._series, self._source, self._lock = series, source, lock
        self.shape, page = tuple(series.shape), series.keyframe
        check_piece(page.chunks)
        self._offset = None if series.is_multifile else series.dataoffset
        if self._offset is None:
            check_piece(page.chunks if page.is_tiled else page.shape)
        elif self._offset + series.nbytes > series.parent.filehandle.size:
            raise InputError("it is cut short")
        # The axes before this one count pages.
        self._split = max(
            axis
            for axis in range(len(self.shape))
            if axis == 0 or math.prod(self.shape[axis:]) % max(page.size, 1) == 0
        )

    def __getitem__(self, index: Index) -> NDArray:
        series, split, source = self._series, self._split, self._source
        if self._offset is not None:
            dtype = series.dtype.newbyteorder(series.parent.byteorder)
            data = np.memmap(source, mode="r") if isinstance(source, Path) else source
            return np.array(np.ndarray(self.shape, dtype, data, self._offset)[index])
        is_window = any(isinstance(at, slice) and at != slice(None) for at in index[split:])
        pages = np.arange(series.size // series.keyframe.size)
        pages = pages.reshape(*self.shape[:split], -1)[index[:split]]
        # Files are closed again, since a folder may hold more than a process can keep open.
        with self._lock, series.parent as tiff:
            tiff.filehandle.open()
            (series[int(pages.flat[0])] or series).parent.filehandle.open()
            if is_window and (series.keyframe.is_tiled or series.size > TILED_PIXELS):
                import zarr

                return np.asarray(zarr.open_array(series.aszarr(level=0), mode="r")[index])
            pixels = tiff.asarray(pages.ravel().tolist(), series=series)
        return pixels.reshape(pages.shape[:-1] + self.shape[split:])[(..., *index[split:])]


def _own_axes(series: Any) -> str:
    axes, shape, page = series.axes, series.shape, series.keyframe
    if "Q" in axes and axes.endswith("X") and shape[-1] <= MAX_GUESSED_CHANNELS:
        return guess_axes(shape)  # an array with its channels last, saved without its axes
    has_alpha = page.extrasamples[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
    if page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        are_channels = page.samplesperpixel > 1 + has_alpha
    else:
        are_channels = page.photometric == PHOTOMETRIC.RGB and page.samplesperpixel > 4
    if are_channels and "C" not in axes:
        axes = axes.replace("S", "C")
    return own_letters(axes, "PRM")


def _in_plain_colours(stack: Stack, page: Any) -> Stack:
    """With grey that grows brighter, or with RGB. ImageJ's tables only colour the display."""
    kind = page.photometric
    if kind in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB):
        return stack
    if kind == PHOTOMETRIC.YCBCR and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        return stack  # the decoder gives RGB
    white = 2**page.bitspersample - 1 if page.dtype.kind == "u" else 1
    if kind == PHOTOMETRIC.MINISWHITE:
        return replace(stack, convert=partial(_inverted, white, stack.channels == RGB))
    if kind == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
        return replace(stack, convert=partial(_from_inks, white))
    if kind == PHOTOMETRIC.PALETTE:
        colours = page.colormap.T
        colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        if not (colours == colours[:, :1]).all():
            return replace(stack, convert=partial(colours.take, axis=0), names=RGB)
        greys = colours[:, 0] if page.bitspersample <= 8 else page.colormap[0]
        return replace(stack, convert=greys.take)
    raise InputError(f"its colours are {getattr(kind, 'name', kind)}. Save it as RGB or grey")


def _inverted(white: int, has_alpha: bool, pixels: NDArray) -> NDArray:
    inverted = ~pixels if pixels.dtype.kind in "bi" else white - pixels
    if has_alpha:
        inverted[..., 3:] = pixels[..., 3:]
    return inverted


def _from_inks(white: int, inks: NDArray) -> NDArray:
    light = (white - inks[..., :3]) * ((white - inks[..., 3:4]) / np.float32(white))
    return (light if inks.dtype.kind == "f" else np.rint(light)).astype(inks.dtype)
