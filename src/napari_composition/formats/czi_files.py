"""Zeiss's CZI: a stack for each scene, of which only the tiles in a window are decoded."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..images.axes import Index, own_letters
from ..images.limits import check_piece
from ..images.stack import Stack
from ..images.units import calibration, seconds
from .reopened import reopened

_ZSTD = (5, 6)  # as CZI numbers its compressions


class _Tile(NamedTuple):
    scene: int
    axes: tuple[str, ...]
    entry: Any  # in the file's directory, with a start and a shape along those axes
    decode: Callable[[], NDArray]


def open_czi(path: Path) -> list[Stack]:
    import czifile

    czi, lock = czifile.CziFile(reopened(path)), Lock()
    scenes: dict[int, list[_Tile]] = {}
    for entry in czi.filtered_subblock_directory:
        if not entry.pyramid_type:
            check_piece(entry.shape)
            tile = _tile(czi, entry) if hasattr(czi, "scenes") else _tile_of_2019(entry)
            scenes.setdefault(tile.scene, []).append(tile)
    xml = ElementTree.fromstring(czi.metadata() or "<none/>")
    metres = (xml.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value") for axis in "YXZ")
    stated = calibration(*((float(side or 0) * 1e6, "um") for side in metres))
    within = "./Metadata/Information/Image/Dimensions"
    fields: dict[str, Any] = {
        "names": [each.get("Name") for each in xml.iterfind(f"{within}/Channels/Channel")],
        "interval": seconds(xml.findtext(f"{within}/T/Positions/Interval/Increment"), "s"),
    }
    names = {each.get("Index"): each.get("Name") for each in xml.iterfind(f"{within}/S/*/Scene")}
    stacks = []
    for scene, tiles in sorted(scenes.items()):
        array, name = _SceneArray(tiles, lock), names.get(str(scene))
        about = (("series", name),) if name else ()
        stacks.append(Stack([array], own_letters(array.axes, ""), *stated, about=about, **fields))
    return stacks


def _tile(czi: Any, entry: Any) -> _Tile:
    return _Tile(entry.scene_index, entry.dims, entry, lambda: entry.asimage(czi).asarray())


def _tile_of_2019(entry: Any) -> _Tile:
    """Python 3.11 gets czifile 2019, in which S is the scene and 0 stands for RGB."""
    if entry.compression in _ZSTD:
        raise InputError("it is compressed with Zstandard, which needs Python 3.12 or newer")
    scene = dict(zip(entry.axes, entry.start, strict=True)).get("S", 0)
    axes = tuple({"S": "scene", "0": "S"}.get(axis, axis) for axis in entry.axes)
    return _Tile(scene, axes, entry, lambda: entry.data_segment().data())


class _SceneArray:
    """Indexed like an array. Later tiles cover earlier ones, and what none covers is 0."""

    def __init__(self, tiles: list[_Tile], lock: Lock) -> None:
        if len({tile.axes for tile in tiles}) > 1:
            raise InputError("its tiles have different axes")
        self._tiles, self._lock = tiles, lock
        starts = np.array([tile.entry.start for tile in tiles])
        starts -= starts.min(0)
        stops = starts + [tile.entry.shape for tile in tiles]
        kept = stops.max(0) > 1
        self._starts, self._stops = starts[:, kept], stops[:, kept]
        self._dtype = np.result_type(*{np.dtype(tile.entry.dtype).base for tile in tiles})
        self.shape = tuple(self._stops.max(0).tolist())
        self.axes = np.array(tiles[0].axes)[kept].tolist()

    def __getitem__(self, index: Index) -> NDArray:
        parts = (slice(at, at + 1) if isinstance(at, int) else at for at in index)
        low, high, _ = np.array([*map(slice.indices, parts, self.shape)]).T
        pixels = np.zeros(high - low, self._dtype)
        for at in np.flatnonzero(((self._starts < high) & (self._stops > low)).all(1)):
            start, stop = self._starts[at], self._stops[at]
            with self._lock:
                tile = self._tiles[at].decode().reshape(stop - start)
            shared = np.maximum(start, low), np.minimum(stop, high)
            pixels[*map(slice, *(shared - low))] = tile[*map(slice, *(shared - start))]
        return pixels[*(0 if isinstance(at, int) else slice(None) for at in index)]
