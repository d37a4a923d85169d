"""One quick look at all of a large image, since a slide may be blank but for one corner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....formats.intake import by_windows
from ....images import limits
from ....images.axes import Window
from ....images.item import Item
from ....images.levels import blocks, ends_of
from ..engine import filters
from ..engine.sharing import Map
from ..table import values_of

_SCANNED = {2: (2048, 2048), 3: (64, 256, 256)}
_CELLS = {2: (128, 128), 3: (16, 64, 64)}  # whose detail is compared
_COARSEST = 4.1  # a level that is reduced further may have lost the objects
_BUSY = 0.9  # the places spread over the cells that hold this share of the detail
_PLACES = 64


@dataclass(frozen=True)
class Overview:
    """Where an image has detail, as shares of its sides, and each chosen channel's range."""

    places: tuple[tuple[float, ...], ...]
    lows: tuple[float, ...]
    highs: tuple[float, ...]


def overview_of(item: Item, channels: Sequence[int], each: Map) -> Overview:
    ndim, levels, source = len(item.shape), (item.shape, *item.stored_levels), by_windows(item)
    fine = [own for own in levels if _COARSEST * own[-1] >= item.shape[-1]]
    level = min(sum(map(limits.needs_tiles, fine)), len(fine) - 1)

    def scan(block: Window) -> tuple[NDArray, ...]:
        planes = np.moveaxis(values_of(source, block, level), -1, 0)[list(channels)]
        sides, flat = np.array(planes.shape[1:]), planes.reshape(len(planes), -1)
        cells = np.maximum(sides // _CELLS[ndim], 1)
        coarse = (filters.resize(at.astype(np.float32), np.maximum(sides // 3, 1)) for at in planes)
        detail = [filters.resize(abs(at - filters.box_mean(at, 3)), cells) for at in coarse]
        centres = ends_of(block)[0] + (np.indices(cells).reshape(ndim, -1).T + 0.5) * sides / cells
        by_cell = np.reshape(detail, (len(planes), -1)).T
        return centres / levels[level], by_cell, flat.min(1)[None], flat.max(1)[None]

    parts = each(scan, blocks(levels[level], _SCANNED[ndim]))
    centres, detail, lows, highs = (
        np.concatenate(at, dtype=float) for at in zip(*parts, strict=True)
    )
    detail -= detail.min(0)
    energy = np.square(detail / (detail.max(0) + 1e-30)).sum(1)
    order = np.argsort(-energy, kind="stable")
    busy = min(int(np.searchsorted(np.cumsum(energy[order]), _BUSY * energy.sum())) + 1, len(order))
    # By the golden ratio, so that the first few places are spread as evenly as all of them.
    ranks = ((0.1 + np.arange(_PLACES) * (math.sqrt(5) - 1) / 2) % 1 * busy).astype(int)
    places = tuple(map(tuple, centres[order[ranks]].tolist()))
    lows, highs = lows.min(0), highs.max(0)
    if level:  # its means hide the extremes. Padding is 0 at every level
        spare = (highs - lows) / 2
        lows, highs = np.where(lows < 0, lows - spare, (lows - spare).clip(0)), highs + spare
    return Overview(places, tuple(lows.tolist()), tuple(highs.tolist()))
