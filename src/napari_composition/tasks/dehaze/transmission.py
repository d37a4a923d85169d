"""A dense transmission map that follows the image's edges, from each region's lower bound."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...images.pixels import resize
from ...optics.patches import Floats
from .cues import halved, least_transmission, local_mean
from .weights import DehazeWeights

CELL = 8  # pixels each way that share one bound
LARGEST_OBJECT = 9  # cells each way
GUIDE_SIDE, GUIDE_NOISE = 25, 1e-4  # the guided filter's window and epsilon
LEAST_TRANSMISSION = 0.06  # dividing by less would show only noise
SKY_KEPT = 0.7  # the sky hides nothing, so stretching it would only show noise and bands


def fit_transmission(
    image: Floats, airlight: NDArray, sky: Floats, fitted: DehazeWeights
) -> Floats:
    """Coefficients (h, w, C + 1) that give the transmission from a pixel's colour."""
    shape = (image.shape[0] // CELL, image.shape[1] // CELL)
    bound = resize(cv2.dilate(_bound(image, airlight), np.ones((CELL, CELL))), shape, nearest=True)
    # The bound is only tight where something is dark. Pale objects are holes in it.
    bound *= (ndimage.grey_closing(bound, LARGEST_OBJECT) / bound) ** fitted.closing
    likely = np.minimum(fitted.gain * bound + fitted.offset, 1)  # few things are wholly black
    cells = np.maximum(likely, SKY_KEPT * resize(sky, shape))
    guide = halved(image)
    return _guided(guide, resize(cells.astype(np.float32), guide.shape))


def apply_transmission(coefficients: Floats, image: Floats, airlight: NDArray) -> Floats:
    """The map at the size of `image`, whose edges it follows."""
    transmission = resize(np.ascontiguousarray(coefficients[..., -1]), image.shape)
    for channel in range(image.shape[2]):
        slope = resize(np.ascontiguousarray(coefficients[..., channel]), image.shape)
        transmission += slope * image[..., channel]
    return np.maximum(transmission, least_transmission(image, airlight)).clip(LEAST_TRANSMISSION, 1)


def _bound(image: Floats, airlight: NDArray) -> Floats:
    """The least transmission that keeps each pixel between black and white."""
    whiter = ((image - airlight) / np.maximum(1 - airlight, 0.2)).max(2).astype(np.float32)
    return np.maximum(least_transmission(image, airlight), whiter).clip(0.03, 1)


def _guided(guide: Floats, values: Floats) -> Floats:
    """The guided filter's coefficients: in each neighbourhood, `values` as linear in colour."""
    channels = guide.shape[2]
    mean, level = local_mean(guide, GUIDE_SIDE), local_mean(values, GUIDE_SIDE)[..., None]
    rows = [
        local_mean(guide * guide[..., [c]], GUIDE_SIDE) - mean * mean[..., [c]]
        for c in range(channels)
    ]
    spread = np.stack(rows, -1) + GUIDE_NOISE * np.eye(channels, dtype=np.float32)
    together = local_mean(guide * values[..., None], GUIDE_SIDE) - mean * level
    slopes = np.linalg.solve(spread, together[..., None])[..., 0]
    return local_mean(
        np.dstack([slopes, level - (slopes * mean).sum(2, keepdims=True)]), GUIDE_SIDE
    )
