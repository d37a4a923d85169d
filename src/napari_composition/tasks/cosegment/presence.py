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
from .kind import are_foreign, examples, objects_in
from .likelihood import FirstGuess
from .recurrence import holds_a_copy

_OWN_WEIGHT, _SUPPORT_WEIGHT = 0.5, 0.6
_DEVIATIONS = 3.0
_FAINT_PEAK = 1.0  # half of what objects of one kind reach
_MIXED_QUANTILE, _MIXED, _SLOPES = 0.83, (0.5, 1.0), (0.04, 1.2)
_MANY = 3  # images, at least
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
    count, order, learnt, fixed = len(log_odds), guess.order, guess.learnt, guess.settled
    votes = all_votes(log_odds, guess.starts, lambda own: expit(2 * own), fixed)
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
    many = np.clip(1 - (_MANY - 1) / max(len(order) - 1, 1), 0.5, _MIXED_QUANTILE)
    slope = np.interp(usual(excess, many), _MIXED, _SLOPES)

    # Learned descriptors tell kinds of thing apart, so there a lack of matches is decisive.
    if guess.pyramids[0].family == "learned":
        objects = objects_in(
            job, guess, examples(guess, fixed), lambda at: fixed[at] if learnt else log_odds[at]
        )
        is_foreign = are_foreign(job, guess, list(range(count)), objects, usual)
        odd, sure = odd | is_foreign, sure | is_foreign
    return Presence(np.exp(-slope * excess.clip(0)), odd, sure, np.array(norms))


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
