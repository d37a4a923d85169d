"""Removes a known blur from one image."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...optics.intensities import Intensities
from ...optics.patches import Floats
from ...optics.restore import invert, restore_tiles

NOISE_FLOOR = 0.007  # of the contrast: no real blur is uniform or known well enough to go lower
FLAT = 0.3  # an area is flat if its detail is below this many noise levels


def deconvolve_picture(job: Job, picture: Intensities, blur: Floats, strength: float) -> NDArray:
    """The picture without the blur. Above 1, `strength` gives more detail and more noise."""
    if np.count_nonzero(blur) == 1 and blur[blur.shape[0] // 2, blur.shape[1] // 2]:
        return picture.pixels.copy()

    def method(observed: Floats, noise: float, ceiling: float) -> Floats:
        noise = float(np.hypot(noise, NOISE_FLOOR)) / strength
        planes = np.moveaxis(observed, -1, 0)
        sharp = job.map(lambda c: invert(planes[c], blur, noise, ceiling, job.check), len(planes))
        return _without_ringing(np.dstack(sharp), observed, max(blur.shape), noise)

    return restore_tiles(job, picture, method, 2 * max(blur.shape) + 8)


def _without_ringing(sharp: Floats, observed: Floats, side: int, noise: float) -> Floats:
    """Where the blurred image is flat for a kernel's width around, any detail is ringing."""
    smooth = cv2.GaussianBlur(observed, (0, 0), 1.5).reshape(observed.shape)
    detail = smooth - cv2.GaussianBlur(observed, (0, 0), 4).reshape(observed.shape)
    activity = cv2.blur(np.square(detail).mean(2), (side, side))
    flat = np.exp(-np.square(activity / (FLAT * noise) ** 2))[..., None]
    return sharp + flat * (smooth - sharp)
