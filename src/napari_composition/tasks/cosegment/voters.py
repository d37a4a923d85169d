"""Which superpixels of other images vote for each superpixel of one image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...compose.consensus import vote_matrix
from ...compose.gain import log_cost
from ...compose.regions import NearestNeighbourField
from ...segmentation.scene import SceneGraph

_SHARPNESS = 4.0  # a match with twice the error has a sixteenth of the vote


@dataclass(frozen=True)
class VoteGraph:
    """Both matrices have a row for each superpixel of the image, which sums to 1."""

    matches: sparse.csr_array  # a column for each superpixel of the collection
    neighbours: sparse.csr_array

    def poll(self, votes: NDArray) -> NDArray:
        """The mean vote of the matches of each superpixel, and of those around it."""
        return self.neighbours @ (self.neighbours @ (self.matches @ votes))


@dataclass(frozen=True)
class MatchCosts:
    partners: list[int]
    relative: NDArray[np.float32]  # (partners, superpixels): against the mean partner
    mean: NDArray[np.float32]


def find_voters(
    scene: SceneGraph,
    fields: Sequence[NearestNeighbourField],
    labels: Sequence[NDArray],
    starts: NDArray,
) -> tuple[VoteGraph, MatchCosts]:
    """`labels` holds the superpixels of all images, and `starts` the number of their first."""
    centres = scene.superpixels.centres
    under = {level: field.cells(centres) for level, field in {v.level: v for v in fields}.items()}
    costs = log_cost(np.stack([field.errors[under[field.level]] for field in fields]))
    mean = costs.mean(0)
    # Fine levels always match more closely than coarse ones, so costs are compared within a level.
    for level in under:
        rows = [row for row, field in enumerate(fields) if field.level == level]
        costs[rows] -= costs[rows].mean(0)
    voters = np.empty(costs.shape, np.int32)
    for row, field in enumerate(fields):
        voters[row] = starts[field.partner] + field.fetch(labels[field.partner][None], centres)
    graph = VoteGraph(vote_matrix(voters, costs, starts[-1], _SHARPNESS), scene.diffusion)
    return graph, MatchCosts([field.partner for field in fields], costs, mean)
