"""Finds the images that lack the shared object, and those that only may."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...compose.collaboration import query_levels
from ...compose.consensus import all_votes
from ...compose.gain import log_cost
from ...compose.regions import NearestNeighbourField, find_field
from ...descriptors.pyramid import Pyramid
from ...execution.job import Job
from ...images.pixels import resize
from .likelihood import FirstGuess
from .recurrence import holds_a_copy

_OWN_WEIGHT, _SUPPORT_WEIGHT = 0.5, 0.6
_DEVIATIONS = 3.0
_FAINT_PEAK = 1.0  # half of what objects of one kind reach
_MIXED_QUANTILE, _MIXED, _SLOPES = 0.83, (0.5, 1.0), (0.04, 1.2)
_FEW, _MOST_OBJECTS, _BEST_MATCHES = 4, 32, 4
_LIKELIER, _USUAL_FOUND, _FOREIGN = 0.75, 0.6, 0.52  # two quantiles, and a share of the second
_VISITORS = 6  # of a new image, from the applied run


@dataclass(frozen=True)
class Presence:
    chances: NDArray  # that each image has the object, roughly
    odd: NDArray[np.bool_]  # it may lack the object
    sure: NDArray[np.bool_]  # it does
    norms: NDArray  # the quantiles that it was measured against


def find_presence(job: Job, guess: FirstGuess, log_odds: Sequence[NDArray]) -> Presence:
    """An odd image stands out in three ways together: the others' objects compose badly from it,
    its own object composes badly even from its best partners, and it gets few votes."""
    count, order, learnt = len(log_odds), guess.order, guess.learnt
    votes = all_votes(log_odds, guess.starts, lambda own: expit(2 * own), guess.settled)
    peaks = np.array([one.peak for one in guess.recurrences])
    partners, fits, (own, support) = [], [], np.empty((2, count))
    for index, costs in enumerate(guess.costs):
        mass = expit(2 * log_odds[index]) * guess.evidence[index].superpixels.areas
        mass /= mass.sum() + 1e-30
        partners.append(costs.partners)
        fits.append(costs.relative @ mass)
        own[index] = costs.mean @ mass + np.array_split(np.sort(fits[-1]), 3)[0].mean()
        support[index] = guess.graphs[index].matches @ votes @ mass

    if learnt:
        as_source = np.array(job.map(lambda at: _as_source(job, guess, at), count, share=0.1))
    else:
        visited = order.ranks[np.array(partners)[order.indices]].ravel()
        visitors = np.maximum(np.bincount(visited, minlength=len(order)), 1)
        totals = np.bincount(visited, np.array(fits)[order.indices].ravel(), len(order))
        as_source = (totals / visitors)[order.ranks]

    norms: list[float] = []

    def usual(values: NDArray, quantile: float = 0.5) -> float:
        """An applied run has its own, in the order in which they are asked for."""
        norms.append(
            learnt.norms[len(norms)] if learnt else np.quantile(values[order.indices], quantile)
        )
        return norms[-1]

    as_source -= usual(as_source)
    own = np.maximum(own - usual(own), 0)  # bare background composes well, which is no merit
    lack = as_source + _OWN_WEIGHT * own - _SUPPORT_WEIGHT * support / (usual(support) + 1e-30)
    lack -= usual(lack)
    limit = guess.weights.doubt + _DEVIATIONS * usual(np.abs(lack))
    odd = (lack >= limit) & ~holds_a_copy(peaks, guess.peak)

    # A black cow among brown ones stands out too. It is decisive only if the image is of next to
    # no use to the others, and no part of it recurs either.
    is_useless = as_source >= guess.weights.absence
    sure = odd & is_useless & (peaks < min(guess.peak, _FAINT_PEAK))

    # Where all images have the object, those that stand out have masks as good as any. So it counts
    # against an image only as far as many stand out, which suggests a mixed collection.
    excess = lack / guess.weights.doubt
    slope = np.interp(usual(excess, _MIXED_QUANTILE), _MIXED, _SLOPES)

    # Learned descriptors tell kinds of thing apart, so there a lack of matches is decisive.
    if guess.pyramids[0].family == "learned" and len(objects := _objects(guess, log_odds)) > _FEW:
        ranks = [-1] * count if learnt else order.ranks
        found = np.array(
            job.map(lambda at: _found(guess.pyramids[at], objects, ranks[at]), count, share=0)
        )
        is_foreign = found < _FOREIGN * usual(found, _USUAL_FOUND)
        odd, sure = odd | is_foreign, sure | is_foreign
    return Presence(np.exp(-slope * excess.clip(0)), odd, sure, np.array(norms))


def _objects(guess: FirstGuess, log_odds: Sequence[NDArray]) -> dict[int, NDArray]:
    """The mean descriptor of some images' objects. A key is the image's rank, if it has one."""
    if guess.learnt:
        known = {at: (at, own) for at, own in guess.settled.items()}
    else:
        sample = guess.order.sample(_MOST_OBJECTS)
        known = {int(guess.order.ranks[at]): (at, log_odds[at]) for at in sample}
    objects = {}
    for key, (index, own) in known.items():
        grid = guess.pyramids[index].grid()[0]
        mass = resize(expit(2 * own).astype(np.float32)[guess.labels[index]], grid.shape)
        mean = np.tensordot(mass, grid.astype(np.float32), 2)
        objects[key] = mean / (np.linalg.norm(mean) + 1e-30)
    return objects


def _found(pyramid: Pyramid, objects: dict[int, NDArray], own: int) -> float:
    """How well an image's best few descriptors match the others' objects, the likelier of them."""
    others = np.array([mean for key, mean in objects.items() if key != own])
    matches = np.tensordot(pyramid.grid()[0], others.T, 1).reshape(-1, len(others))
    return float(np.quantile(np.sort(matches, 0)[-_BEST_MATCHES:].mean(0), _LIKELIER))


def visiting_level(pyramid: Pyramid) -> int:
    levels = query_levels(pyramid)
    return levels[len(levels) // 2]


def object_cost(field: NearestNeighbourField, labels: NDArray, log_odds: NDArray) -> float:
    """Of composing the object of an image with these superpixels, by one of its fields."""
    mass = resize(expit(2 * log_odds)[labels], field.regions.shape[1:]).ravel()
    return float(log_cost(field.errors) @ mass / (mass.sum() + 1e-30))


def _as_source(job: Job, guess: FirstGuess, index: int) -> float:
    """How much more than usual it costs to compose the applied run's objects from a new image."""
    assert guess.learnt is not None
    count, rng, excess = len(guess.evidence), job.rng(guess.streams[index], 1), []
    for visitor in guess.costs[index].partners[:_VISITORS]:
        if visitor != index:
            known = guess.learnt.exemplars[visitor - count]
            level = visiting_level(known.pyramid)
            field = find_field(guess.pyramids, visitor, level, index, rng, turns=guess.turns)
            excess.append(object_cost(field, known.labels, known.log_odds) - known.cost)
    return float(np.mean(excess)) if excess else 0.0
