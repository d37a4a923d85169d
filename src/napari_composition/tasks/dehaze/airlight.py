"""The colour of the haze, from many co-occurring pairs (eqs. 5 and 6)."""

from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize
from ...optics.patches import Floats
from .pairs import Pairs

# Sides are in pixels of the working image at half size.
REGION = 45
RATIO_TOLERANCE, COLOUR_TOLERANCE = 0.1, 0.08
LARGEST_STEP = 0.1
SKY_SIDE, SKY_DETAIL, SKY_COLOUR, SKY_SHARE = 41, 0.0025, 0.35, 0.015


def least_transmission(colours: Floats, airlight: NDArray) -> Floats:
    """Below this transmission, a colour would have to be darker than black without its haze."""
    shares = [(a - colours[..., c]) / max(a, 0.1) for c, a in enumerate(airlight.tolist())]
    return reduce(np.maximum, shares)


def box(image: Floats, side: int) -> Floats:
    """The mean of each neighbourhood. Unlike OpenCV, these helpers keep a single channel's axis."""
    return cv2.blur(image, (side, side)).reshape(image.shape)


def extremes(image: Floats, side: int) -> tuple[Floats, Floats]:
    """The least and the greatest value of each neighbourhood."""
    window = np.ones((side, side))
    return cv2.erode(image, window).reshape(image.shape), cv2.dilate(image, window).reshape(
        image.shape
    )


def halved(image: Floats) -> Floats:
    return np.atleast_3d(resize(image, (image.shape[0] // 2, image.shape[1] // 2)))


def sky(image: Floats, airlight: NDArray) -> Floats:
    """From 0 to 1, at half size: wide areas near the airlight's colour where nothing shows."""
    small = halved(image)
    grey = box(small.mean(2), 2)
    detail = box(np.abs(grey - box(grey, 7)), 5)
    behind = least_transmission(small, airlight).clip(0, None)
    empty = np.exp(-((detail / SKY_DETAIL) ** 4) - (behind / SKY_COLOUR) ** 4)
    wide = extremes(empty, SKY_SIDE)[0]
    for _ in range(60):  # grow back, into the gaps between buildings too
        wide = np.minimum(cv2.dilate(wide, np.ones((5, 5))), empty)
    return wide


def estimate_airlight(image: Floats, pairs: Pairs) -> tuple[NDArray, Floats]:
    """The airlight, and the weight that each pair had in it."""
    small = halved(image)
    small = cv2.GaussianBlur(small, (0, 0), 0.5).reshape(small.shape)
    (low, high), mean = extremes(small, REGION), box(small, REGION)
    bright_and_flat = (low - 4 * (high - low)).mean(2)
    start = np.median(mean[bright_and_flat >= np.quantile(bright_and_flat, 0.88)], 0)
    airlight, weights = _agree(pairs, start)

    # Pairs that only look alike pull the estimate towards the far scene's own colour. Unless a
    # sky shows the airlight, apply eq. 6 once more, to the near and the far parts as wholes.
    contrast = box(np.abs(small - box(small, 5)).mean(2), REGION)
    bound = least_transmission(low, airlight)
    near, far = bound >= np.quantile(bound, 0.7), bound <= np.quantile(bound, 0.08)
    ratio = min(0.5, np.median(contrast[far]) / (np.median(contrast[near]) + 1e-6))
    step = (mean[far].mean(0) - ratio * mean[near].mean(0)) / (1 - ratio) - airlight
    step *= min(1, LARGEST_STEP / (np.linalg.norm(step) + 1e-6))
    step *= np.interp(ratio, (0.03, 0.12), (0, 1))
    step *= max(0, 1 - sky(image, airlight).mean() / SKY_SHARE)
    return (airlight + step).clip(0, 1).astype(np.float32), weights


def _agree(pairs: Pairs, airlight: NDArray) -> tuple[NDArray, Floats]:
    """Climb to the nearest peak among the pairs' own airlights."""
    ratio = pairs.ratio
    votes = (pairs.means[:, 1] - ratio[:, None] * pairs.means[:, 0]) / (1 - ratio[:, None])
    possible = (np.abs(votes - 0.5) < 0.55).all(1)
    for _ in range(8):
        near, far = least_transmission(pairs.darkest, airlight).clip(0.01, 1).T
        consistent = np.exp(-0.5 * ((far / near - ratio) / RATIO_TOLERANCE) ** 2)
        telling = ((1 - ratio) * near) ** 2 * (1 - far)
        close = (1 + ((votes - airlight) ** 2).sum(1) / COLOUR_TOLERANCE**2) ** -2
        weights = possible * consistent * telling * close
        airlight = (weights @ votes + 1e-9 * airlight) / (weights.sum() + 1e-9)
    return airlight, weights
