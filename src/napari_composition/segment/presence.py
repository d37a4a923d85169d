"""Finds the images that lack the shared object."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .likelihood import FirstGuess
from .recurrence import bar

_LEAST_EXCESS = 0.3  # in log error
_DEVIATIONS = 5.0
_SUPPORT_WEIGHT, _LIMIT = 1.2, 1.8


def find_absent(guess: FirstGuess, log_odds: list[NDArray]) -> NDArray[np.bool_]:
    """The images from which the others' objects compose badly, and whose own gets few votes."""
    beliefs = expit(2 * np.concatenate(log_odds))
    polls = np.split(guess.electorate.partners @ beliefs, guess.starts[1:-1])
    fits, support = [], np.empty(len(log_odds))
    for index, belief in enumerate(np.split(beliefs, guess.starts[1:-1])):
        mass = belief * guess.evidence[index].patches.areas
        mass /= mass.sum() + 1e-12
        fits.append(guess.costs[index] @ mass)
        support[index] = polls[index] @ mass

    partners = guess.partners.ravel()
    visitors = np.bincount(partners, minlength=len(support))
    excess = np.bincount(partners, np.ravel(fits), len(support)) / np.maximum(visitors, 1)
    excess -= np.median(excess)
    lack = excess / max(_LEAST_EXCESS, _DEVIATIONS * np.median(np.abs(excess)))
    # Where the others hold copies of one object, an image's own must match nearly as well.
    lack += np.maximum(bar(guess.peaks) + 1 - guess.peaks, 0) * min(bar(guess.peaks), 1)
    return lack + _SUPPORT_WEIGHT * (1 - support / (np.median(support) + 1e-12)) >= _LIMIT
