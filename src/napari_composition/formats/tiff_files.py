"""Reading TIFF files: each series with its axes and pixel size, one plane at a time."""

import math
import re
from dataclasses import replace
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
from ..images.axes import MAX_GUESSED_CHANNELS, Index, fitted, guess_axes
from ..images.limits import check_piece
from ..images.orientation import TAG, turned_upright
from ..images.stack import Stack
from ..images.units import Placement, calibration

_SECONDS = {"ms": 1e-3, "msec": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0, "h": 3600.0, "hr": 3600.0}
_Calibration = tuple[Placement, float | None, float | None]


def open_tiff(source: Path | bytes, axes: str | None = None) -> list[Stack]:
    """A stack for each series. Thumbnails and the coarser levels of pyramids are left out."""
    with _open(source) as tiff:
        stated = (
            _ome_calibrations(tiff.ome_metadata) if tiff.is_ome else [_imagej_calibration(tiff)]
        )
        if len(set(re.findall(r'FileName="([^"]*)"', tiff.ome_metadata or ""))) < 2:
            return _stacks(tiff, source, axes, stated)
    # Each file of an OME set describes all of them, and a folder must give no plane twice.
    with _open(source, is_ome=False) as tiff:
        return _stacks(tiff, source, axes, stated[:1])


def _open(source: Path | bytes, **flags: Any) -> tifffile.TiffFile:
    file = source if isinstance(source, Path) else BytesIO(source)
    return tifffile.TiffFile(file, _multifile=False, **flags)


def _stacks(
    tiff: tifffile.TiffFile, source: Path | bytes, axes: str | None, stated: list[_Calibration]
) -> list[Stack]:
    _check_whole(tiff)
    # tifffile takes any page of half the size for a level, even if the file does not say so.
    every = [
        level
        for series in tiff.series
        for level in (series.levels if series.kind == "generic" else [series])
    ]
    stacks, lock = [], Lock()
    for number, series in enumerate([s for s in every if not s.keyframe.is_reduced] or every[:1]):
        planes = _Planes(series, source, lock)
        letters = _own_axes(series) if axes is None else fitted(axes, planes.shape, "it")
        placement, spacing, interval = stated[min(number, len(stated) - 1)]
        stack = _in_plain_colours(Stack.of(planes, letters), series.keyframe, tiff.is_imagej)
        stack = replace(stack, placement=placement, spacing=spacing, interval=interval)
        stacks.append(turned_upright(stack, series.keyframe.tags.valueof(TAG)))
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


class _Planes:
    """A series that is indexed like an array, and decodes only the pages that this needs."""

    def __init__(self, series: Any, source: Path | bytes, lock: Lock) -> None:
        self._series, self._source, self._lock = series, source, lock
        self.shape, page = tuple(series.shape), series.keyframe
        check_piece(page.chunks)
        self._offset = series.dataoffset if isinstance(source, Path) else None
        if self._offset is None:
            check_piece(page.shape)
        elif self._offset + series.nbytes > series.parent.filehandle.size:
            raise InputError("it is cut short")
        # The axes before this one count pages.
        self._split = max(
            axis
            for axis in range(len(self.shape))
            if axis == 0 or math.prod(self.shape[axis:]) % max(page.size, 1) == 0
        )

    def __getitem__(self, index: Index) -> NDArray:
        series, split = self._series, self._split
        if self._offset is not None and isinstance(self._source, Path):
            dtype = series.dtype.newbyteorder(series.parent.byteorder)
            return np.array(np.memmap(self._source, dtype, "r", self._offset, self.shape)[index])
        pages = np.arange(series.size // series.keyframe.size)
        pages = pages.reshape(*self.shape[:split], -1)[index[:split]]
        with self._lock:
            series.parent.filehandle.open()
            try:
                pixels = series.parent.asarray(pages.ravel().tolist(), series=series)
            finally:  # a folder may hold more stacks than a process can keep open
                series.parent.filehandle.close()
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
    return re.sub("[^TZCSYX]", "N", axes)


def _in_plain_colours(stack: Stack, page: Any, is_imagej: bool) -> Stack:
    """With grey that grows brighter, or with RGB. ImageJ's tables only colour the display."""
    read, kind = stack.read, page.photometric
    if kind in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) or is_imagej:
        return stack
    if kind == PHOTOMETRIC.YCBCR and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        return stack  # the decoder gives RGB
    white = 2**page.bitspersample - 1 if page.dtype.kind == "u" else 1
    if kind == PHOTOMETRIC.MINISWHITE:
        return replace(stack, read=lambda at: _inverted(read(at), white, "S" in stack.axes))
    if kind == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
        return replace(stack, read=lambda at: _from_inks(read(at), white))
    if kind == PHOTOMETRIC.PALETTE:
        colours = page.colormap.T
        colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        if (colours == colours[:, :1]).all():
            colours = colours[:, 0] if page.bitspersample <= 8 else page.colormap[0]
        return replace(stack, read=lambda at: colours.take(read(at), axis=0))
    raise InputError(f"its colours are {getattr(kind, 'name', kind)}. Save it as RGB or grey")


def _inverted(pixels: NDArray, white: int, has_alpha: bool) -> NDArray:
    inverted = ~pixels if pixels.dtype.kind in "bi" else white - pixels
    if has_alpha and pixels.ndim == 3:
        inverted[..., 3:] = pixels[..., 3:]
    return inverted


def _from_inks(inks: NDArray, white: int) -> NDArray:
    light = (white - inks[..., :3]) * ((white - inks[..., 3:4]) / np.float32(white))
    return (light if inks.dtype.kind == "f" else np.rint(light)).astype(inks.dtype)


def _imagej_calibration(tiff: Any) -> _Calibration:
    """Other programs state a resolution too, but for printing."""
    if not (stated := tiff.imagej_metadata):
        return Placement(), None, None
    unit, tags = stated.get("unit"), tiff.pages.first.tags
    (down, rows), (across, columns) = (tags.valueof(f"{x}Resolution", (1, 1)) for x in "YX")
    return (
        *calibration(
            (down and rows / down, stated.get("yunit", unit)),
            (across and columns / across, unit),
            (stated.get("spacing"), stated.get("zunit", unit)),
        ),
        _seconds(stated.get("finterval"), stated.get("tunit", "s")),
    )


def _ome_calibrations(xml: Any) -> list[_Calibration]:
    found = []
    for pixels in ElementTree.fromstring(xml).iterfind("{*}Image/{*}Pixels"):
        names = (f"PhysicalSize{axis}" for axis in "YXZ")
        sides = ((pixels.get(name), pixels.get(f"{name}Unit", "µm")) for name in names)
        interval = _seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
        found.append((*calibration(*sides), interval))
    return found or [(Placement(), None, None)]


def _seconds(interval: Any, unit: str) -> float | None:
    return float(interval) * _SECONDS[unit] if interval and unit in _SECONDS else None
