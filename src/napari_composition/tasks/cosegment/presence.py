"""Finds the images that lack the shared object, and those that only may."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .likelihood import FirstGuess
from .recurrence import holds_a_copy

_OWN_WEIGHT, _SUPPORT_WEIGHT = 0.5, 0.6
_DEVIATIONS = 3.0
_FAINT_PEAK = 1.0  # half of what objects of one kind reach


def find_absent(
    guess: FirstGuess, log_odds: Sequence[NDArray]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The images that may lack the object, and those of them that surely do.

    The first stand out in three ways together: the others' objects compose badly from them, their
    own object composes badly even from its best partners, and it gets few votes.
    """
    count, order = len(log_odds), guess.order
    votes = expit(2 * np.concatenate(list(log_odds)))
    peaks = np.array([one.peak for one in guess.recurrences])
    partners, fits, (usual, support) = [], [], np.empty((2, count))
    for index, costs in enumerate(guess.costs):
        mass = expit(2 * log_odds[index]) * guess.evidence[index].superpixels.areas
        mass /= mass.sum() + 1e-30
        partners.append(costs.partners)
        fits.append(costs.relative @ mass)
        usual[index], support[index] = costs.mean @ mass, guess.graphs[index].matches @ votes @ mass

    def median(values: NDArray) -> float:
        return float(np.median(values[order.indices]))

    visited = order.ranks[np.array(partners)[order.indices]].ravel()
    visitors = np.maximum(np.bincount(visited, minlength=len(order)), 1)
    totals = np.bincount(visited, np.array(fits)[order.indices].ravel(), len(order))
    as_source = (totals / visitors)[order.ranks]
    as_source -= median(as_source)
    own = usual + np.array_split(np.sort(fits), 3, axis=1)[0].mean(1)
    own = np.maximum(own - median(own), 0)  # bare background composes well, which is no merit
    lack = as_source + _OWN_WEIGHT * own - _SUPPORT_WEIGHT * support / (median(support) + 1e-30)
    lack -= median(lack)
    limit, peak = guess.weights.doubt + _DEVIATIONS * median(np.abs(lack)), median(peaks)
    odd = (lack >= limit) & ~holds_a_copy(peaks, peak)

    # A black cow among brown ones stands out too. It is decisive only if the image is of next to
    # no use to the others, and no part of it recurs either.
    is_useless = as_source >= guess.weights.absence
    return odd, odd & is_useless & (peaks < min(peak, _FAINT_PEAK))
