"""Colour models of object and background, as smoothed Lab histograms."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

_BINS = (32, 16, 16)
_BYTES = np.arange(256)
# Bins for a and b widen away from grey, where few colours are.
_CHROMA = np.clip(8 + np.arcsinh((_BYTES - 127.5) / 6) * 2.4, 0, 15).astype(int)
_LOOKUP = np.stack([_BYTES // 8 * 256, _CHROMA * 16, _CHROMA], 1).astype(np.uint16)[None]
_BLUR = (1.0, 0.6, 0.6)
_FLOOR = 2e-5  # what an unseen colour is given, as a share of the pixels


def colour_bins(rgb: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """Each pixel's histogram bin."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    light, a, b = cv2.split(cv2.LUT(lab, _LOOKUP))
    return light + a + b


def count_colours(bins: NDArray, inside: NDArray, outside: NDArray) -> NDArray[np.float32]:
    """The object's and the background's histogram, from a weight in each for every pixel."""
    size = int(np.prod(_BINS))
    flat = bins.ravel().astype(np.intp)
    return np.array(
        [np.bincount(flat, side.ravel(), size) for side in (inside, outside)], np.float32
    )


def log_ratio(counts: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each bin, the log of how much more often the object has it than the background."""
    totals = counts.sum(1, keepdims=True)
    if not totals.all():
        return np.zeros(counts.shape[1], np.float32)
    shares = ndimage.gaussian_filter(
        (counts / totals).reshape(2, *_BINS), (0, *_BLUR), truncate=2.5
    )
    inside, outside = np.log(shares.reshape(2, -1) + _FLOOR)
    return inside - outside
