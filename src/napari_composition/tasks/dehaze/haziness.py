"""Whether a photograph is hazy at all, and whether it was taken under water."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...optics.patches import Floats
from .cues import least_transmission, local_mean, local_minimum
from .weights import DehazeWeights

_SIDE = 21  # of a neighbourhood at half size
# The values at which each sign of water is absent and complete. Too few pictures exist to fit them.
_AIRLIGHT_RED, _OBJECT_RED, _WATER_VEIL = (0.65, 0.5), (0.75, 0.6), (0.08, 0.16)


def haze_features(image: Floats, airlight: NDArray, sky: Floats) -> NDArray:
    """How far the blacks are lifted, and the contrast that is left where they are lifted most.

    Pale walls look like haze to any local test. But haze lifts the blacks nearly everywhere, and
    leaves no strong contrast where it is thick.
    """
    low, high = local_minimum(image, _SIDE), -local_minimum(-image, _SIDE)
    veil = 1 - least_transmission(low, airlight).clip(0, 1)
    thin, thick = np.quantile(veil[sky <= max(0.3, sky.min())], [0.25, 0.75])
    return np.array([thin, np.quantile((high - low).mean(2)[veil >= thick], 0.9)])


def haziness(features: NDArray, fitted: DehazeWeights) -> float:
    """1 if haze is more likely than not, falling to 0 as its log odds fall to -1."""
    return float(np.clip(1 + np.append(features, 1) @ fitted.haze_odds, 0, 1))


def submersion(image: Floats, airlight: NDArray) -> float:
    """From 0 to 1: both the veil and the objects behind it have lost their red. RGB only."""
    grey = image.mean(2)
    detail = cv2.absdiff(grey, local_mean(grey, 3)) + 1e-9  # so that a blue sky does not count
    veil = np.average(local_minimum(image, 15).sum(2), weights=detail) / (airlight.sum() + 0.02)
    signs = (
        (_redness(airlight), _AIRLIGHT_RED),
        (np.average(_redness(image), weights=detail), _OBJECT_RED),
        (veil, _WATER_VEIL),
    )
    return float(np.prod([np.clip((sign - no) / (yes - no), 0, 1) for sign, (no, yes) in signs]))


def _redness(colours: NDArray) -> NDArray:
    return colours[..., 0] / (colours[..., 1:].max(-1) + 0.02)
