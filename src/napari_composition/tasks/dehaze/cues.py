"""Local signs of haze: the dark channel, and the sky."""

from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize
from ...optics.patches import Floats

# A sky is this wide at half size, has less detail than this, and lets less than this through.
SKY_SIDE, SKY_DETAIL, SKY_TRANSMISSION = 41, 0.0025, 0.35
_SHORTFALL = (0.025, 0.055)  # in transmission: that of a sky at most, and of a wall at least


def least_transmission(colours: Floats, airlight: NDArray) -> Floats:
    """One minus the dark channel: below it, a colour without its haze would be negative."""
    channels = enumerate(np.moveaxis(airlight.astype(np.float32), -1, 0))
    shares = [(a - colours[..., c]) / np.maximum(a, 0.1) for c, a in channels]
    return reduce(np.maximum, shares)


def local_mean(image: Floats, side: int) -> Floats:
    """Unlike OpenCV, these filters keep the axis of a single channel."""
    return cv2.blur(image, (side, side)).reshape(image.shape)


def local_minimum(image: Floats, side: int) -> Floats:
    return cv2.erode(image, np.ones((side, side))).reshape(image.shape)


def local_maximum(image: Floats, side: int) -> Floats:
    return cv2.dilate(image, np.ones((side, side))).reshape(image.shape)


def halved(image: Floats) -> Floats:
    return np.atleast_3d(resize(image, (image.shape[0] // 2, image.shape[1] // 2)))


def find_blank(image: Floats, airlight: NDArray) -> Floats:
    """From 0 to 1: wide areas near the airlight's colour that have no detail."""
    grey = local_mean(brightness(image), 2)
    detail = local_mean(np.abs(grey - local_mean(grey, 7)), 5)
    behind = least_transmission(image, airlight).clip(0, None)
    empty = np.exp(-((detail / SKY_DETAIL) ** 4) - (behind / SKY_TRANSMISSION) ** 4)
    wide = local_minimum(empty, SKY_SIDE)
    for _ in range(60):  # grow back, into the gaps between buildings too
        wide = np.minimum(cv2.dilate(wide, np.ones((5, 5))), empty)
    return wide


def find_sky(image: Floats, airlight: NDArray, blank: Floats) -> Floats:
    """A sky shows the airlight itself somewhere. A blank wall behind haze stays short of it."""
    shortfall = local_mean(least_transmission(image, airlight), 9)[blank > 0.3].min(initial=1)
    return blank * np.float32(np.interp(shortfall, _SHORTFALL, (1, 0)))


def brightness(image: Floats) -> Floats:
    """The mean of the channels, several times as fast as NumPy's."""
    return image @ np.full(image.shape[-1], 1 / image.shape[-1], np.float32)
