"""Whether a photograph is hazy at all, and whether it was taken under water."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...optics.patches import Floats
from .airlight import box, extremes, halved, least_transmission, sky


def haziness(image: Floats, airlight: NDArray) -> float:
    """From 0 for a clear scene to 1 for a hazy one.

    Pale walls look like haze to any local test. But haze lifts the blacks everywhere, veils
    some detail almost wholly, and leaves no strong contrast where it is thick.
    """
    small = halved(image)
    low, high = extremes(small, 21)
    veil = 1 - least_transmission(low, airlight).clip(0, 1)
    land = sky(image, airlight) < 0.3
    if not land.any():
        return 0.0
    least, little, much = np.quantile(veil[land], [0.02, 0.25, 0.75])
    contrast = np.quantile((high - low).mean(2)[veil >= much], 0.9)

    low, high = extremes(small, 15)
    outshines = 3 * (high - airlight).max(2)  # what is brighter than the haze is not behind it
    veil = (1 - np.maximum(least_transmission(low, airlight), outshines)).clip(0, 1)
    hidden_detail = (_detail(small) / (1.05 - veil)).clip(0, 0.05) ** 2 + 1e-12
    thickest = np.quantile(veil, 0.93, weights=hidden_detail, method="inverted_cdf")

    score = (least + little) / 2 + 0.3 * (0.35 - contrast) + 0.2 * (thickest - 0.6)
    return float(np.interp(score, (-0.03, 0.08, 0.15), (0, 0.3, 1)))


def submersion(image: Floats, airlight: NDArray) -> float:
    """From 0 to 1: both the veil and the objects behind it have lost their red. RGB only."""
    small = halved(image)
    weights = _detail(small) + 1e-9
    redness = np.average(small[..., 0] / (small[..., 1:].max(2) + 0.02), weights=weights)
    veil = np.average(extremes(small, 15)[0].sum(2), weights=weights) / (airlight.sum() + 0.02)
    return float(
        np.interp(airlight[0] / (airlight[1:].max() + 0.02), (0.5, 0.65), (1, 0))
        * np.interp(redness, (0.6, 0.75), (1, 0))
        * np.interp(veil, (0.08, 0.16), (0, 1))
    )


def _detail(image: Floats) -> Floats:
    grey = image.mean(2)
    return cv2.absdiff(grey, box(grey, 3))
