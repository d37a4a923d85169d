"""Slides an ensemble of descriptors over a grid: a star model, whose members may shift."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...common.pca import Pca
from ...common.threads import inlined, kernel

BENDING = np.array([0, 0.03, 0.1], np.float32)  # what a shift of 0, 1 or 2 cells costs a member
_SAMPLE = 3000
_SHRINKAGE = 0.3  # of the mean variance; directions with less than this are not stretched
_FAINT = 0.3  # of the mean energy; commonplace descriptors stay short, and so count little
_STRIP_CELLS = 40_000


@dataclass(frozen=True)
class Whitening:
    """Discounts what is usual in a target, since to share that with it is no evidence."""

    pca: Pca
    floor: float

    @classmethod
    def of(cls, grid: NDArray, most_axes: int) -> "Whitening":
        table = grid.reshape(-1, grid.shape[-1])
        sample = table[:: 1 + len(table) // _SAMPLE]
        pca = Pca.fit(sample, most_axes)
        spreads = np.sqrt(pca.variances + _SHRINKAGE * pca.mean_variance + 1)
        energy = float(np.sum(pca.variances / spreads**2))
        return cls(replace(pca, axes=pca.axes / spreads), _FAINT * energy + 1e-3)

    def __call__(self, grid: NDArray, check: Callable[[], None]) -> NDArray[np.float32]:
        """Vectors shorter than 1, whose dot product is their likeness beyond the usual."""
        vectors = np.empty((*grid.shape[:2], len(self.pca.variances)), np.float32)
        for top in range(0, len(grid), step := 1 + _STRIP_CELLS // grid.shape[1]):
            check()
            part = self.pca.transform(grid[top : top + step].reshape(-1, grid.shape[2]))
            part /= np.sqrt(np.einsum("ij,ij->i", part, part) + self.floor)[:, None]
            vectors[top : top + step] = part.reshape(-1, *vectors.shape[1:])
        return vectors


def match(
    template: NDArray[np.float32],
    weights: NDArray,
    target: NDArray[np.float32],
    check: Callable[[], None],
    bending: NDArray[np.float32] = BENDING,
) -> NDArray[np.float32]:
    """The members' weighted mean dot product, for each place of the template's first cell.

    `template` and `target` are (H, W, values). The members are the cells that have `weights`.
    Each takes its best match nearby, less the cost that `bending` lists for that shift.
    """
    places = np.argwhere(weights > 0)
    members, shares = template[weights > 0], (weights / weights.sum())[weights > 0].astype("f4")
    scores = np.zeros(np.subtract(target.shape[:2], weights.shape) + 1, np.float32)
    reach, step = len(bending) - 1, max(8, _STRIP_CELLS // target.shape[1])
    for top in range(0, len(scores), step):  # in strips, so that memory does not grow
        check()
        start = max(top - reach, 0)
        strip = target[start : top + step + len(weights) - 1 + reach]
        likeness = (members @ strip.reshape(-1, strip.shape[2]).T).reshape(-1, *strip.shape[:2])
        offsets = places + np.array([top - start, 0])
        _vote(likeness, offsets, shares, bending, scores[top : top + step])
    return scores


@kernel
def _vote(
    likeness: NDArray, offsets: NDArray, shares: NDArray, bending: NDArray, scores: NDArray
) -> None:
    height, width = scores.shape
    tall, wide = likeness.shape[1:]
    reach = len(bending) - 1
    along, best = np.empty((tall, wide), np.float32), np.empty(wide, np.float32)
    for member in range(len(offsets)):
        lower, right = offsets[member]
        for y in range(max(lower - reach, 0), min(lower + height + reach, tall)):
            line = likeness[member, y]
            for x in range(wide):
                along[y, x] = line[x]
            for shift in range(1, min(reach + 1, wide)):
                _lift(along[y, shift:], line, bending[shift], wide - shift)
                _lift(along[y], line[shift:], bending[shift], wide - shift)
        for y in range(height):
            best[:width] = -np.inf
            for row in range(max(y + lower - reach, 0), min(y + lower + reach + 1, tall)):
                _lift(best, along[row, right:], bending[abs(row - y - lower)], width)
            totals = scores[y]
            for x in range(width):
                totals[x] += shares[member] * best[x]


@inlined
def _lift(best: NDArray, line: NDArray, cost: float, count: int) -> None:
    for x in range(count):
        value = line[x] - cost
        best[x] = value if value > best[x] else best[x]
