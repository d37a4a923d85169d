"""The score that only a given share of regular images exceeds."""

import numpy as np
from numpy.typing import NDArray

UNCALIBRATED = 1.5
_LOWEST = 1.0  # references that are all but identical would make a fault of any noise
_USUAL_TAIL = 0.35  # the mean of the log scores over their median; it counts as one more of them


def threshold_for(rate: float, scores: NDArray) -> float:
    """From the scores of regular images, each of which was composed without itself.

    One more such image beats the k-th highest of n with a chance of k / (n + 1). For a lower
    chance than the highest gives, the log scores are taken to have an exponential tail.
    """
    if len(scores) < 2:
        return UNCALIBRATED
    logs = np.log(np.sort(scores) + 1e-3)
    excess = logs[(len(logs) + 1) // 2 :] - np.median(logs)
    tail = (excess.sum() + _USUAL_TAIL) / (len(excess) + 1)
    beyond = tail * max(-np.log(rate * (len(logs) + 1)), 0)
    return max(float(np.exp(np.quantile(logs, 1 - rate, method="weibull") + beyond)), _LOWEST)


def margin_for(references: int) -> float:
    """A few references score lower than new images, since the maps' scale is made to fit them."""
    return 1 + 1 / (references - 1) ** 2 if references > 1 else 1
