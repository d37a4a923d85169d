"""Consensus scoring (the paper's eq. 7), over patches of pixels that matches link together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .gain import log_cost
from .regions import NearestNeighbourField

_LINKS = 8
_SHARPNESS = 4.0  # a match with twice the error has a sixteenth of the vote
_FLOOR = 0.05  # keeps one vote of zero from overruling all the others


def relative_costs(
    centres: NDArray, fields: Sequence[NearestNeighbourField]
) -> tuple[NDArray, NDArray]:
    """How much worse each partner matches a patch than partners do on average, as (fields,
    patches), and that average for each patch.

    `centres` are one image's patches, as (t, y, x) from 0 to 1.
    """
    under = {level: field.cells(centres) for level, field in {v.level: v for v in fields}.items()}
    costs = log_cost(np.stack([field.errors[under[field.level]] for field in fields]))
    usual = costs.mean(0)
    # Fine levels always match more closely than coarse ones, so each level is its own contest.
    for level in under:
        rows = [row for row, field in enumerate(fields) if field.level == level]
        costs[rows] -= costs[rows].mean(0)
    return costs, usual


def link(
    centres: NDArray,
    fields: Sequence[NearestNeighbourField],
    costs: NDArray,
    labels: Sequence[NDArray],
    starts: NDArray,
) -> sparse.csr_array:
    """The weight of each patch in the collection as a voter for each patch of one image.

    `labels` gives every image's patches as a (T, H, W) array, and `starts` the number of each
    image's first patch, then the number of patches.
    """
    voters = np.empty(costs.shape, np.int32)
    for row, field in enumerate(fields):
        voters[row] = starts[field.partner] + field.fetch(labels[field.partner], centres)
    return ballot(voters, costs, starts[-1])


def ballot(
    voters: NDArray[np.int32], costs: NDArray, total: int, sharpness: float = _SHARPNESS
) -> sparse.csr_array:
    """(patches, total): weights that sum to 1, for the cheapest of (candidates, patches) voters."""
    best = np.argsort(costs.T, axis=1)[:, :_LINKS]
    weights = np.exp(-sharpness * np.take_along_axis(costs.T, best, 1))
    weights /= weights.sum(1, keepdims=True)
    rows = np.arange(len(best) + 1, dtype=np.int32) * best.shape[1]
    columns = np.take_along_axis(voters.T, best, 1)
    return sparse.csr_array((weights.ravel(), columns.ravel(), rows), (len(best), total))


@dataclass(frozen=True)
class Electorate:
    """Who votes for each patch of the collection. The rows of both matrices sum to 1."""

    neighbours: sparse.csr_array
    partners: sparse.csr_array

    @classmethod
    def of(
        cls, neighbours: Sequence[sparse.csr_array], partners: Sequence[sparse.csr_array]
    ) -> "Electorate":
        """From each image's rows. SciPy's `block_diag` would take a bulky detour."""
        total, start, shifted = partners[0].shape[1], 0, []
        for own in neighbours:
            entries = own.data, own.indices + start, own.indptr
            shifted.append(sparse.csr_array(entries, (own.shape[0], total)))
            start += own.shape[0]
        return cls(sparse.vstack(shifted, "csr"), sparse.vstack(partners, "csr"))

    def consensus(self, likelihood: NDArray) -> NDArray:
        """Eq. 7: the geometric mean of what the neighbours and the partners believe."""
        logs = np.log(likelihood + _FLOOR)
        return np.maximum(np.exp((self.neighbours @ logs + self.partners @ logs) / 2) - _FLOOR, 0)

    def poll(self, likelihood: NDArray) -> NDArray:
        """What the partners of each patch, and of the patches around it, believe."""
        return self.neighbours @ (self.neighbours @ (self.partners @ likelihood))
