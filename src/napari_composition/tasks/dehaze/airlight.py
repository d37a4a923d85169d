"""The colour of the haze, from many co-occurring pairs (eqs. 5 and 6)."""

import numpy as np
from numpy.typing import NDArray

from ...optics.patches import Floats
from .cues import find_sky, least_transmission, local_mean, local_minimum
from .pairs import Pairs
from .weights import DehazeWeights

SKY_SHARE = 0.003  # of the image: this much sky shows the airlight itself
LARGEST_SHORTFALL = 0.2  # what outshines the pairs' airlight by more is a lamp or a white object
_ROUNDS = 8


def estimate_airlight(image: Floats, pairs: Pairs, fitted: DehazeWeights) -> tuple[NDArray, Floats]:
    """The airlight of the half-size image, and the weight that each pair had in it."""
    start = _brightest(image, local_minimum(image, 45).mean(2), side=45, share=0.05)
    airlight, weights = _mean_shift(pairs, start, fitted)
    if skyless := max(0, 1 - find_sky(image, airlight).mean() / SKY_SHARE):
        # Pairs that only look alike pull the estimate towards the scene's own, darker colour.
        airlight = airlight + skyless * fitted.extrapolation * (airlight - image.mean((0, 1)))
        # The fewer pairs agree, the more is taken from simple estimates: the brightness from the
        # dark channel prior (He et al. 2009), which errs the other way, and the hue from the start.
        doubt = fitted.support / (fitted.support + weights.sum())
        too_bright = _brightest(image, local_minimum(image, 5).min(2), side=5, share=0.002)
        shortfall = np.clip((too_bright - airlight).mean(), 0, LARGEST_SHORTFALL)
        tint = start - airlight - (start - airlight).mean()
        airlight += skyless * doubt * (shortfall + doubt * tint)
    return airlight.clip(0, 1).astype(np.float32), weights


def _brightest(image: Floats, score: Floats, side: int, share: float) -> NDArray:
    """The median colour of the neighbourhoods with the highest score."""
    return np.median(local_mean(image, side)[score >= np.quantile(score, 1 - share)], 0)


def _mean_shift(pairs: Pairs, airlight: NDArray, fitted: DehazeWeights) -> tuple[NDArray, Floats]:
    """Climb to the nearest peak among the airlights that the pairs give one by one."""
    ratio = pairs.ratio
    votes = (pairs.means[:, 1] - ratio[:, None] * pairs.means[:, 0]) / (1 - ratio[:, None])
    for _ in range(_ROUNDS):
        near, far = least_transmission(pairs.darkest, airlight).clip(0.01, 1).T
        consistent = np.exp(-0.5 * ((far / near - ratio) / fitted.tolerance) ** 2)
        close = (1 + ((votes - airlight) ** 2).sum(1) / fitted.tolerance**2) ** -2
        weights = consistent * close
        airlight = (weights @ votes + 1e-9 * airlight) / (weights.sum() + 1e-9)
    return airlight, weights
