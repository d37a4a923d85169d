"""Finds the images that lack the shared object."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .evidence import SpotField
from .likelihood import FirstGuess

_OWN_WEIGHT, _SUPPORT_WEIGHT = 0.5, 0.6
_DEVIATIONS = 3.0


def find_absent(guess: FirstGuess, log_odds: list[NDArray]) -> NDArray[np.bool_]:
    """The images that stand out in three ways together: the others' objects compose badly from
    them, their own object composes badly even from its best partners, and it gets few votes."""
    # A field without spots is left empty by its lack of contrast, and an odd stain must pass.
    if isinstance(guess.evidence[0], SpotField):
        return np.zeros(len(log_odds), bool)
    beliefs = expit(2 * np.concatenate(log_odds))
    polls = np.split(guess.electorate.partners @ beliefs, guess.starts[1:-1])
    count = len(log_odds)
    fits = np.empty(guess.partners.shape)
    usual, support = np.empty((2, count))
    for index, belief in enumerate(np.split(beliefs, guess.starts[1:-1])):
        mass = belief * guess.evidence[index].patches.areas
        mass /= mass.sum() + 1e-30
        fits[index], usual[index] = guess.costs[index] @ mass, guess.usual_costs[index] @ mass
        support[index] = polls[index] @ mass

    partners = guess.partners.ravel()
    visitors = np.maximum(np.bincount(partners, minlength=count), 1)
    as_source = np.bincount(partners, fits.ravel(), count) / visitors
    own = usual + np.array_split(np.sort(fits), 3, axis=1)[0].mean(1)
    own = np.maximum(own - np.median(own), 0)  # bare background composes well, which is no merit
    lack = as_source + _OWN_WEIGHT * own - _SUPPORT_WEIGHT * support / (np.median(support) + 1e-30)
    lack -= np.median(lack)
    limit = guess.weights.absence + _DEVIATIONS * np.median(np.abs(lack))
    return (lack >= limit) & ~guess.has_copy
