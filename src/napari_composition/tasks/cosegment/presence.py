"""Finds the images that lack the shared object, and those that only may."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .evidence import SpotField
from .likelihood import FirstGuess
from .recurrence import holds_a_copy

_OWN_WEIGHT, _SUPPORT_WEIGHT = 0.5, 0.6
_DEVIATIONS = 3.0
_FAINT_PEAK = 1.0  # half of what objects of one kind reach


def find_absent(
    guess: FirstGuess, log_odds: list[NDArray]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The images that may lack the object, and those of them that surely do.

    The first stand out in three ways together: the others' objects compose badly from them, their
    own object composes badly even from its best partners, and it gets few votes.
    """
    count, order = len(log_odds), guess.order
    # A field without spots is left empty by its lack of contrast, and an odd stain must pass.
    if isinstance(guess.evidence[0], SpotField):
        return np.zeros(count, bool), np.zeros(count, bool)
    beliefs = expit(2 * np.concatenate(log_odds))
    polls = np.split(guess.electorate.partners @ beliefs, guess.starts[1:-1])
    fits = np.empty(guess.partners.shape)
    usual, support = np.empty((2, count))
    for index, belief in enumerate(np.split(beliefs, guess.starts[1:-1])):
        mass = belief * guess.evidence[index].patches.areas
        mass /= mass.sum() + 1e-30
        fits[index], usual[index] = guess.costs[index] @ mass, guess.usual_costs[index] @ mass
        support[index] = polls[index] @ mass

    def median(values: NDArray) -> float:
        return float(np.median(values[order.indices]))

    visited = order.ranks[guess.partners[order.indices]].ravel()
    visitors = np.maximum(np.bincount(visited, minlength=len(order)), 1)
    totals = np.bincount(visited, fits[order.indices].ravel(), len(order))
    as_source = (totals / visitors)[order.ranks]
    as_source -= median(as_source)
    own = usual + np.array_split(np.sort(fits), 3, axis=1)[0].mean(1)
    own = np.maximum(own - median(own), 0)  # bare background composes well, which is no merit
    lack = as_source + _OWN_WEIGHT * own - _SUPPORT_WEIGHT * support / (median(support) + 1e-30)
    lack -= median(lack)
    limit, peak = guess.weights.doubt + _DEVIATIONS * median(np.abs(lack)), median(guess.peaks)
    odd = (lack >= limit) & ~holds_a_copy(guess.peaks, peak)

    # A black cow among brown ones stands out too. It is decisive only if the image is of next to
    # no use to the others, and no part of it recurs either.
    is_useless = as_source >= guess.weights.absence
    return odd, odd & is_useless & (guess.peaks < min(peak, _FAINT_PEAK))
