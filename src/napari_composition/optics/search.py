"""The patch search of all three methods: a k-d tree over the patches' principal components."""

import numpy as np
from numpy.typing import NDArray

from ..common.pca import Pca
from ..common.threads import kernel
from .patches import Floats, Indices

_WINDOW = 64  # neighbours in tree order that one probe compares, all in vector registers
_LEAF = 48
_SPLIT_AXES = 12
_SPLIT_SAMPLE = 48
_BASIS_SAMPLE = 4096


class PatchTree:
    """Sorts a pool of patches (one a row) so that similar ones lie side by side.

    It draws no random numbers. Distances use the leading `components` only.
    """

    def __init__(self, pool: Floats, *, components: int = 16) -> None:
        sample = pool[:: max(1, len(pool) // _BASIS_SAMPLE)].astype(np.float64)
        axes = Pca.fit(sample, components, centred=False).axes
        self._basis = np.ascontiguousarray(axes.T, np.float32)
        self._keys = self._basis @ pool.T
        depth = max(0, round(np.log2(len(pool) / _LEAF)))
        self._order, self._bounds, self._axes, self._splits = _build(self._keys, depth)

    def nearest(self, queries: Floats, count: int = 1, probes: int = 2) -> tuple[Indices, Floats]:
        """For each query, `count` rows of the pool and their squared distances, nearest first.

        The search is approximate: it looks around `probes` leaves. Where the pool has fewer rows
        than `count`, the rest have an infinite distance.
        """
        keys = queries @ self._basis.T
        leaves = _route(keys, self._axes, self._splits, probes)
        pool = np.full((len(self._keys), max(len(self._order), _WINDOW)), np.inf, np.float32)
        self._keys.take(self._order, 1, out=pool[:, : len(self._order)], mode="clip")
        starts = (self._bounds[:-1] + self._bounds[1:] - _WINDOW) // 2
        starts = starts.clip(0, pool.shape[1] - _WINDOW)
        found = np.zeros((len(keys), count), np.int64)
        distances = np.full((len(keys), count), np.inf, np.float32)
        for probe in leaves:
            _scan(keys, pool, starts[probe], _by_leaf(probe, len(starts)), found, distances)
        return self._order[found], distances


@kernel
def _build(keys: Floats, depth: int) -> tuple[Indices, Indices, Indices, Floats]:
    """Node n has the children 2n and 2n + 1, and is split along its widest axis."""
    leaves = 1 << depth
    order, spare = np.arange(keys.shape[1]), np.empty(keys.shape[1], np.int64)
    bounds = np.zeros(leaves + 1, np.int64)
    bounds[leaves] = len(order)
    axes, splits = np.zeros(leaves, np.int64), np.zeros(leaves, np.float32)
    for level in range(depth):
        span = leaves >> level
        for place in range(1 << level):
            node, start, stop = (
                (1 << level) + place,
                bounds[place * span],
                bounds[(place + 1) * span],
            )
            axes[node], splits[node] = _widest(keys, order[start:stop])
            along, split, low, high = keys[axes[node]], splits[node], start, 0
            for i in range(start, stop):  # written to both sides, so that nothing branches
                row = order[low] = spare[high] = order[i]
                above = along[row] > split
                low, high = low + 1 - above, high + above
            for i in range(high):
                order[low + i] = spare[i]
            bounds[place * span + span // 2] = low
    return order, bounds, axes, splits


@kernel
def _widest(keys: Floats, rows: Indices) -> tuple[int, np.float32]:
    """The axis along which a sample of the rows varies most, and its median there."""
    rows = rows[:: max(1, len(rows) // _SPLIT_SAMPLE)]
    best, widest = 0, -1.0
    for axis in range(min(len(keys), _SPLIT_AXES)):
        total = squares = 0.0
        for row in rows:
            total += keys[axis, row]
            squares += keys[axis, row] ** 2
        if squares * len(rows) - total**2 > widest:
            best, widest = axis, squares * len(rows) - total**2
    values = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        values[i] = keys[best, rows[i]]
    median = np.float32(-np.inf)
    for value in values:  # counting ranks vectorises, and beats sorting so few values
        below = 0
        for i in range(len(values)):
            below += values[i] < value
        if 2 * below < len(values):
            median = max(median, value)
    return best, median


@kernel
def _route(keys: Floats, axes: Indices, splits: Floats, probes: int) -> Indices:
    """Each query's own leaf, then those across the splits that it passed most narrowly."""
    leaves = np.zeros((probes, len(keys)), np.int64)
    forks, margins = np.empty(64 * probes, np.int64), np.empty(64 * probes, np.float32)
    for i in range(len(keys)):
        forks[0], margins[0], passed = 1, 0, 1
        for probe in range(probes):
            closest = 0
            for j in range(passed):
                closest = j if margins[j] < margins[closest] else closest
            node, margin = forks[closest], margins[closest]
            margins[closest] = np.inf
            while node < len(axes):
                gap = keys[i, axes[node]] - splits[node]
                node = 2 * node + (gap > 0)
                forks[passed], margins[passed] = node ^ 1, margin + gap * gap
                passed += 1
            leaves[probe, i] = node - len(axes)
    return leaves


def _by_leaf(leaves: Indices, count: int) -> NDArray[np.intp]:
    """Queries in this order find their window in the cache. NumPy radix-sorts 16-bit keys."""
    return np.argsort((leaves // (1 + (count >> 16))).astype(np.uint16), kind="stable")


@kernel
def _scan(
    keys: Floats, pool: Floats, starts: Indices, order: Indices, found: Indices, best: Floats
) -> None:
    squares = np.empty(_WINDOW, np.float32)
    last = found.shape[1] - 1
    for i in order:
        squares[:] = 0
        for axis in range(len(pool)):
            key, window = keys[i, axis], pool[axis, starts[i] :]
            for j in range(len(squares)):
                squares[j] += (window[j] - key) * (window[j] - key)
        worst = best[i, last]
        for j in range(_WINDOW):
            if squares[j] >= worst:
                continue
            is_new = True  # windows overlap
            for place in range(last):
                is_new &= found[i, place] != starts[i] + j or best[i, place] != squares[j]
            if is_new:
                place = last
                while place and best[i, place - 1] > squares[j]:
                    found[i, place], best[i, place] = found[i, place - 1], best[i, place - 1]
                    place -= 1
                found[i, place], best[i, place] = starts[i] + j, squares[j]
                worst = best[i, last]
