"""Consensus scoring (the paper's eq. 7), over patches of pixels that matches link together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .affinity import surprise
from .regions import Visit

_LINKS = 8
_SHARPNESS = 4.0  # a match with twice the error has a sixteenth of the vote
_FLOOR = 0.05  # keeps one vote of zero from overruling all the others


def relative_costs(centres: NDArray, visits: Sequence[Visit]) -> NDArray[np.float32]:
    """(visits, patches): how much worse each partner matches a patch than partners do on average.

    `centres` are one image's patches, as (t, y, x) from 0 to 1.
    """
    costs = np.empty((len(visits), len(centres)), np.float32)
    # Fine levels always match more closely than coarse ones, so each level is its own contest.
    for level in {visit.level for visit in visits}:
        rows = [row for row, visit in enumerate(visits) if visit.level == level]
        errors = np.stack([visits[row].field.errors for row in rows])
        contest = surprise(errors[:, visits[rows[0]].cells(centres)])
        costs[rows] = contest - contest.mean(0)
    return costs


def usual_costs(centres: NDArray, visits: Sequence[Visit]) -> NDArray[np.float32]:
    """For each patch, the average that `relative_costs` takes away."""
    under = {level: visit.cells(centres) for level, visit in {v.level: v for v in visits}.items()}
    return surprise(np.stack([visit.field.errors[under[visit.level]] for visit in visits])).mean(0)


def link(
    centres: NDArray,
    visits: Sequence[Visit],
    costs: NDArray,
    labels: Sequence[NDArray],
    starts: NDArray,
) -> sparse.csr_array:
    """The weight of each patch in the collection as a voter for each patch of one image.

    `labels` gives every image's patches as a (T, H, W) array, and `starts` the number of each
    image's first patch, then the number of patches.
    """
    voters = np.empty(costs.shape, np.int32)
    for row, visit in enumerate(visits):
        voters[row] = starts[visit.partner] + visit.fetch(labels[visit.partner], centres)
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

    def consensus(self, likelihood: NDArray) -> NDArray:
        """Eq. 7: the geometric mean of what the neighbours and the partners believe."""
        logs = np.log(likelihood + _FLOOR)
        return np.maximum(np.exp((self.neighbours @ logs + self.partners @ logs) / 2) - _FLOOR, 0)

    def poll(self, likelihood: NDArray) -> NDArray:
        """What the partners of each patch, and of the patches around it, believe."""
        return self.neighbours @ (self.neighbours @ (self.partners @ likelihood))
