"""From each image's searches to a sparse graph of affinities between images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from ...common.weights import read_weights
from ...compose.gain import gain, log_cost
from ...compose.regions import NearestNeighbourField
from ...descriptors.pyramid import Pyramid
from ...descriptors.settings import Family
from ...execution.job import Job
from ...images.order import Order
from .settings import Linking

_MOST_LOG_ODDS = 6.0  # so that no single cell decides
_SHIFT_WIDTH = 0.05  # the squared shift, in image sides, within which a match is in the same place


@dataclass(frozen=True)
class ClusterWeights:
    # The log odds that a cell's match is no accident, for each unit of its cues.
    match: float
    size: float
    same_place: float
    composition: float  # of the shared regions, beside the likeness of signatures


WEIGHTS = read_weights(dict[Family, ClusterWeights], __package__)


@dataclass(frozen=True)
class Graph:
    """For each image and search: the partner, and the affinity of the regions that they share.

    Images are numbered by their rank in `order`.
    """

    order: Order
    signatures: NDArray
    partners: NDArray[np.intp]
    savings: NDArray[np.float32]

    def pairs(self, searches: int | None = None) -> tuple[NDArray, NDArray, NDArray]:
        """Each pair that met in the first `searches`, both ways round, with its mean savings."""
        count, partners = len(self.partners), self.partners[:, :searches]
        first, second = np.arange(count).repeat(partners.shape[1]), partners.ravel()
        codes, which = np.unique(
            np.r_[first * count + second, second * count + first], return_inverse=True
        )
        totals = np.bincount(which, np.tile(self.savings[:, :searches].ravel(), 2))
        return codes // count, codes % count, totals / np.bincount(which)

    def links(self, neighbours: int, searches: int | None = None) -> sparse.csr_array:
        """Symmetric weights from 0 to 1 between each image and its best partners, by rank."""
        first, second, savings = self.pairs(searches)
        count = len(self.partners)
        starts = np.searchsorted(first, np.arange(count + 1))
        likeness = [
            self.signatures[second[starts[i] : starts[i + 1]]] @ self.signatures[i]
            for i in range(count)
        ]
        order = np.lexsort((-(np.concatenate(likeness) + savings), first))
        ranks = np.arange(len(order)) - starts[first]
        kept = order[ranks < neighbours]
        weights = link_weights(neighbours)[ranks[ranks < neighbours]]
        chosen = sparse.csr_array((weights, (first[kept], second[kept])), (count, count))
        return ((chosen + chosen.T) / 2 + (chosen * chosen.T).sqrt()) / 2


def link_weights(neighbours: int) -> NDArray[np.float64]:
    """Of an image's best partners, the best first."""
    return np.exp(-2 * np.arange(neighbours) / neighbours)


def all_savings(
    job: Job,
    settings: Linking,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    fields: Sequence[list[NearestNeighbourField]],
) -> NDArray[np.float32]:
    """(images, searches)."""
    savings = np.array(job.spread(_savings, pyramids, rarity, fields), np.float32)
    return settings.composition * savings


def partners_by_rank(order: Order, fields: Sequence[list[NearestNeighbourField]]) -> NDArray:
    return order.ranks[[[field.partner for field in own] for own in order.pick(fields)]]


def _savings(pyramid: Pyramid, rarity: NDArray, fields: list[NearestNeighbourField]) -> NDArray:
    return savings_of(*match_cues(pyramid, rarity, fields), WEIGHTS[pyramid.family])


def match_cues(
    pyramid: Pyramid, rarity: NDArray, fields: list[NearestNeighbourField]
) -> tuple[NDArray, NDArray]:
    """The three cues of each match, as (3, partners, cells), and each cell's share by rarity."""
    chance = pyramid.on_grid(rarity, fields[0].level).ravel()
    gains = gain(chance, np.stack([field.errors for field in fields]))
    # One true copy among the partners widens a cell's spread, which must not count against it.
    spreads = gains.std(0) + 0.05
    match = (gains - gains.mean(0)) / np.minimum(spreads, np.median(spreads))
    sizes = np.log([field.region_sizes() for field in fields], dtype=np.float32)
    here = pyramid.on_grid(pyramid.levels.positions, fields[0].level).reshape(-1, 2)
    there = np.stack([field.target.positions.take(field.rows, 0) for field in fields])
    same_place = np.exp(-np.square(there - here).sum(2) / _SHIFT_WIDTH)
    return np.stack([match, sizes - sizes.mean(0), same_place]), softmax(log_cost(chance))


def savings_of(cues: NDArray, shares: NDArray, weights: ClusterWeights) -> NDArray:
    """How much more of an image each partner composes than most partners do."""
    log_odds = weights.match * cues[0] + weights.size * cues[1] + weights.same_place * cues[2]
    logs = np.log(np.exp(np.minimum(log_odds, _MOST_LOG_ODDS)) @ shares)
    return weights.composition * (logs - np.percentile(logs, 25))
