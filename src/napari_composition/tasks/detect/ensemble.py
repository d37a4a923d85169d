"""Matches an ensemble of descriptors, as a star that may bend, over a (t, y, x) grid."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...common.threads import inlined, kernel

BENDING = np.array([0, 0.03, 0.1], np.float32)  # what a shift of 0, 1 or 2 cells costs a member
_SAMPLE = 3000
_SHRINKAGE = 0.3  # of the mean variance; directions with less than this are not stretched
_FAINT = 0.3  # of the mean energy; commonplace descriptors stay short, and so count little
_STRIP_CELLS = 40_000


@dataclass(frozen=True)
class Chance:
    """What descriptors in the target look like anyway. Sharing that with it is no evidence."""

    mean: NDArray[np.float32]
    axes: NDArray[np.float32]
    floor: float

    @classmethod
    def of(cls, grid: NDArray, most_axes: int) -> "Chance":
        table = grid.reshape(-1, grid.shape[-1])
        sample = table[:: 1 + len(table) // _SAMPLE].astype(np.float32)
        mean = sample.mean(0)
        sample -= mean
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        axes = (axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1))[:, -most_axes:]
        return cls(mean, axes, _FAINT * float(np.square(sample @ axes).sum(1).mean()) + 1e-3)

    def discount(
        self, grid: NDArray, check: Callable[[], None] = lambda: None
    ) -> NDArray[np.float32]:
        """Whitened vectors, shorter than 1, whose dot product is their likeness beyond chance."""
        table = grid.reshape(-1, grid.shape[-1])
        vectors = np.empty((len(table), self.axes.shape[1]), np.float32)
        for start in range(0, len(table), _STRIP_CELLS):
            check()
            part = (table[start : start + _STRIP_CELLS] - self.mean) @ self.axes
            lengths = np.sqrt(np.einsum("ij,ij->i", part, part) + self.floor)
            vectors[start : start + _STRIP_CELLS] = part / lengths[:, None]
        return vectors.reshape(*grid.shape[:-1], -1)


def match(
    template: NDArray[np.float32],
    weights: NDArray,
    target: NDArray[np.float32],
    check: Callable[[], None] = lambda: None,
) -> NDArray[np.float32]:
    """The members' weighted mean likeness, for each place of the template's first cell.

    `template` and `target` are (T, H, W, values), and `weights` is the template's (T, H, W).
    Each member takes its best match within two cells in space, less the cost of `BENDING`.
    """
    places = np.argwhere(weights > 0)
    members, shares = template[weights > 0], (weights / weights.sum())[weights > 0]
    frames, height, width = np.subtract(target.shape[:3], weights.shape) + 1
    scores = np.zeros((frames, height, width), np.float32)
    reach, step = len(BENDING) - 1, max(8, _STRIP_CELLS // (len(target) * target.shape[2]))
    for top in range(0, height, step):  # in strips, so that memory does not grow with the image
        check()
        start = max(top - reach, 0)
        strip = target[:, start : top + step + weights.shape[1] - 1 + reach]
        likeness = members @ strip.reshape(-1, strip.shape[3]).T
        part = np.zeros_like(scores[:, top : top + step])
        offsets = places + np.array([0, top - start, 0])
        _vote(likeness.reshape(-1, *strip.shape[:3]), offsets, shares.astype("f4"), BENDING, part)
        scores[:, top : top + step] = part
    return scores


@kernel
def _vote(
    likeness: NDArray, offsets: NDArray, shares: NDArray, bending: NDArray, scores: NDArray
) -> None:
    frames, height, width = scores.shape
    tall, wide = likeness.shape[2:]
    reach = len(bending) - 1
    along, best = np.empty((tall, wide), np.float32), np.empty(wide, np.float32)
    for member in range(len(offsets)):
        later, lower, right = offsets[member]
        for t in range(frames):
            for y in range(max(lower - reach, 0), min(lower + height + reach, tall)):
                line = likeness[member, t + later, y]
                for x in range(wide):
                    along[y, x] = line[x]
                for shift in range(1, min(reach + 1, wide)):
                    _lift(along[y, shift:], line, bending[shift], wide - shift)
                    _lift(along[y], line[shift:], bending[shift], wide - shift)
            for y in range(height):
                best[:width] = -np.inf
                for row in range(max(y + lower - reach, 0), min(y + lower + reach + 1, tall)):
                    _lift(best, along[row, right:], bending[abs(row - y - lower)], width)
                totals = scores[t, y]
                for x in range(width):
                    totals[x] += shares[member] * best[x]


@inlined
def _lift(best: NDArray, line: NDArray, cost: float, count: int) -> None:
    for x in range(count):
        value = line[x] - cost
        best[x] = value if value > best[x] else best[x]
