"""Makes shaken pictures whose truth is known."""

import cv2
import numpy as np
from scipy import ndimage


def random_shake(seed, side):
    """The path of a hand that drifts, trembles and now and then jerks, at most `side` across."""
    rng = np.random.default_rng(seed)
    pushes = rng.normal(size=(2000, 2)) * np.where(rng.random((2000, 1)) < 0.002, 15, 1)
    speed = ndimage.gaussian_filter1d(pushes, rng.uniform(60, 250), axis=0)
    path = np.cumsum(speed + rng.normal(size=2) * speed.std() / 2, 0)
    path = (path - (path.max(0) + path.min(0)) / 2) / np.ptp(path, axis=0).max() * (side - 4)
    edges = np.linspace(-side / 2, side / 2, 4 * side + 1)
    fine = ndimage.gaussian_filter(np.histogramdd(path, (edges, edges))[0], 4 * 0.4)
    kernel = fine.reshape(side, 4, side, 4).sum((1, 3))
    return np.float32(kernel / kernel.sum())


def exposed(sharp, kernel, noise, seed, gamma=1.0):
    """8 bits, blurred in the light that is its values to the power `gamma`."""
    light = cv2.filter2D(np.float32(sharp / 255) ** gamma, -1, kernel[::-1, ::-1].copy())
    values = light.clip(0) ** (1 / gamma) + np.random.default_rng(seed).normal(
        0, noise, sharp.shape
    )
    return np.rint(255 * values.clip(0, 1)).astype(np.uint8)


def through_jpeg(picture, quality=92):
    encoded = cv2.imencode(".jpg", picture[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
    return np.ascontiguousarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR)[..., ::-1])
