"""From each image's searches to a sparse graph of affinities between images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...compose.gain import log_cost
from ...compose.regions import NearestNeighbourField
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import Copies
from ...execution.job import Job
from ...images.order import Order
from .settings import Affinities

_MATCH, _SIZE, _SAME_PLACE, _SUREST = 0.7, 0.8, 1.5, 6.0  # log odds that a match is no accident
_SHIFT_WIDTH = 0.05
_SAVINGS_WEIGHT = 7.5


@dataclass(frozen=True)
class Graph:
    """For each image and field: the partner, and the weighted log of what it saves.

    Images are numbered by their rank in `order`.
    """

    order: Order
    signatures: NDArray
    partners: NDArray[np.intp]
    savings: NDArray[np.float32]

    def pairs(self, fields: int | None = None) -> tuple[NDArray, NDArray, NDArray]:
        """Each pair that met in the first `fields`, both ways round, with its mean savings."""
        count, partners = len(self.partners), self.partners[:, :fields]
        first, second = np.arange(count).repeat(partners.shape[1]), partners.ravel()
        codes, which = np.unique(
            np.r_[first * count + second, second * count + first], return_inverse=True
        )
        savings = np.bincount(which, np.tile(self.savings[:, :fields].ravel(), 2)) / np.bincount(
            which
        )
        return codes // count, codes % count, savings

    def links(self, neighbours: int, fields: int | None = None) -> sparse.csr_array:
        """Symmetric weights from 0 to 1 between each image and its best partners, by rank."""
        first, second, savings = self.pairs(fields)
        count = len(self.partners)
        starts = np.searchsorted(first, np.arange(count + 1))
        likeness = [
            self.signatures[second[starts[i] : starts[i + 1]]] @ self.signatures[i]
            for i in range(count)
        ]
        order = np.lexsort((-(np.concatenate(likeness) + savings), first))
        ranks = np.arange(len(order)) - starts[first]
        kept = order[ranks < neighbours]
        weights = np.exp(-2 * ranks[ranks < neighbours] / neighbours)
        chosen = sparse.csr_array((weights, (first[kept], second[kept])), (count, count))
        return ((chosen + chosen.T) / 2 + (chosen * chosen.T).sqrt()) / 2


def weigh(
    job: Job,
    settings: Affinities,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    signatures: NDArray,
    fields: Sequence[list[NearestNeighbourField]],
) -> Graph:
    order = copies.order
    savings = np.array(job.spread(_savings, pyramids, rarity, fields), np.float32)[order.indices]
    partners = order.ranks[[[field.partner for field in own] for own in order.pick(fields)]]
    return Graph(order, signatures, partners, settings.composition * _SAVINGS_WEIGHT * savings)


def _savings(pyramid: Pyramid, rarity: NDArray, fields: list[NearestNeighbourField]) -> NDArray:
    """How much more of an image each partner composes, in rare and large regions, than most do."""
    level = fields[0].level
    costs = log_cost(np.stack([field.errors for field in fields]))
    sizes = np.log([field.region_sizes() for field in fields])
    here = pyramid.on_grid(pyramid.levels.positions, level).reshape(-1, 2)
    there = np.stack([field.target.positions.take(field.rows, 0) for field in fields])
    # One true copy among the partners widens a cell's spread, which must not count against it.
    spreads = costs.std(0) + 0.05
    merits = (
        _MATCH * (costs.mean(0) - costs) / np.minimum(spreads, np.median(spreads))
        + _SIZE * (sizes - sizes.mean(0))
        + _SAME_PLACE * np.exp(-np.square(there - here).sum(2) / _SHIFT_WIDTH)
    )
    weights = np.exp(log_cost(pyramid.on_grid(rarity, level).ravel()))
    logs = np.log(np.exp(np.minimum(merits, _SUREST)) @ (weights / weights.sum()))
    return logs - np.percentile(logs, 25)
