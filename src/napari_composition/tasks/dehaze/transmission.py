"""Brings the cells' transmission to full size, along the image's edges."""

import numpy as np

from ...images.pixels import resize
from ...optics.patches import Floats
from .cues import local_mean

GUIDE_SIDE, GUIDE_NOISE = 15, 1e-4  # the guided filter's window and epsilon


def fit_transmission(square: Floats, cells: Floats) -> Floats:
    """The guided filter's coefficients (h, w, C + 1): the transmission as linear in colour."""
    values, channels = resize(cells, square.shape), square.shape[2]
    mean, level = local_mean(square, GUIDE_SIDE), local_mean(values, GUIDE_SIDE)[..., None]
    rows = [
        local_mean(square * square[..., [c]], GUIDE_SIDE) - mean * mean[..., [c]]
        for c in range(channels)
    ]
    spread = np.stack(rows, -1) + GUIDE_NOISE * np.eye(channels, dtype=np.float32)
    together = local_mean(square * values[..., None], GUIDE_SIDE) - mean * level
    slopes = np.linalg.solve(spread, together[..., None])[..., 0]
    return local_mean(
        np.dstack([slopes, level - (slopes * mean).sum(2, keepdims=True)]), GUIDE_SIDE
    )


def apply_transmission(coefficients: Floats, image: Floats) -> Floats:
    """The map at the size of `image`."""
    transmission = plane_at(coefficients, -1, image.shape)
    for channel in range(image.shape[2]):
        transmission += plane_at(coefficients, channel, image.shape) * image[..., channel]
    return transmission


def plane_at(planes: Floats, index: int, shape: tuple[int, ...]) -> Floats:
    return resize(planes[..., index].copy(), shape)
