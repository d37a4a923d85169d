"""The objects of all tiles as those of one image, with none counted twice."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ....formats.tables import joined
from ....images.axes import Window
from ....images.levels import ends_of, window_of
from ....images.sparse_labels import SparseLabels
from ..found import FoundObjects
from ..table import Ruler
from .layout import Tile, Tiling

_SAME = 0.2  # objects of two tiles that share more of the smaller are one


def stitched(
    tiling: Tiling,
    tiles: Sequence[Tile],
    parts: Sequence[FoundObjects],
    ruler: Ruler,
    read: Callable[[Window], NDArray],
) -> FoundObjects:
    """Numbered from the top. Of two tiles that found one object, that which saw more counts."""
    labels = SparseLabels.joined([part.labels for part in parts])
    found = FoundObjects(
        labels,
        np.concatenate([part.chances for part in parts]),
        np.concatenate([part.traits for part in parts]),
        table=joined([part.table for part in parts]),
    )
    pairs = zip(tiles, parts, strict=True)
    depths = np.concatenate([tiling.depths(tile, part.labels) for tile, part in pairs])
    owners = np.repeat(np.arange(len(parts)), [part.labels.count for part in parts])

    def rank(row: int) -> tuple[float, int]:
        return -depths[row], row

    clashes = {tuple(sorted(pair, key=rank)) for pair in _neighbours(labels, tiles, owners)}
    kept = np.ones(labels.count, bool)
    trimmed: dict[int, NDArray] = {}
    for winner, loser in sorted(clashes, key=lambda pair: tuple(map(rank, pair))):
        if kept[winner] and kept[loser]:
            mask, other = trimmed.get(loser, labels.mask(loser)), labels.mask(winner)
            shared = mask & _in_box_of(labels, loser, winner, trimmed.get(winner, other))
            if shared.sum() > _SAME * min(mask.sum(), other.sum()):
                kept[loser] = False
            elif shared.any():
                trimmed[loser] = mask & ~shared
    # So that the table holds for the labels, what has lost pixels is measured again.
    for row in filter(kept.__getitem__, trimmed):
        bits, start = np.packbits(trimmed[row], bitorder="little"), labels.offsets[row]
        labels.bits[start : start + len(bits)] = bits
        values = read(window_of(labels.starts[row], labels.stops[row]))
        for name, cell in ruler.measure(
            trimmed[row].view(np.uint8), values, labels.starts[row]
        ).items():
            found.table[name][row] = cell[0]
    rows = np.flatnonzero(kept)
    return found.rows(rows[np.lexsort(labels.starts[rows].T[::-1])])


def _neighbours(
    labels: SparseLabels, tiles: Sequence[Tile], owners: NDArray
) -> Iterator[tuple[int, int]]:
    """The objects of different tiles whose boxes meet."""
    cores = np.array([ends_of(tile.core) for tile in tiles])[owners]
    juts_out = ((labels.starts < cores[:, 0]) | (labels.stops > cores[:, 1])).any(1)
    for row in np.flatnonzero(juts_out).tolist():
        near = labels.touching(labels.starts[row], labels.stops[row])
        yield from ((row, other) for other in near[owners[near] != owners[row]].tolist())


def _in_box_of(labels: SparseLabels, row: int, other: int, mask: NDArray) -> NDArray[np.bool_]:
    """The mask of another object, within this row's box."""
    ends = np.array([labels.starts[[row, other]].max(0), labels.stops[[row, other]].min(0)])
    moved = np.zeros(labels.stops[row] - labels.starts[row], bool)
    moved[window_of(*ends - labels.starts[row])] = mask[window_of(*ends - labels.starts[other])]
    return moved
