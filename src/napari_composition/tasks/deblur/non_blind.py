"""Removes a known blur from one image."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...optics.intensities import Intensities
from ...optics.inversion import invert
from ...optics.patches import Floats
from ...optics.restore import restore_tiles
from ...optics.tone import light_of, stored_of

NOISE_FLOOR = 0.007  # of the contrast: no real blur is uniform or known well enough to go lower
DARKEST = 0.07  # of the blurred light: a place that seems darker than this is mostly error
FLAT = 0.3  # an area is flat if its detail is below this many noise levels


def deconvolve_picture(
    job: Job, picture: Intensities, blur: Floats, strength: float, *, is_curved: bool
) -> NDArray:
    """The picture without the blur. Above 1, `strength` gives more detail and more noise."""
    if np.count_nonzero(blur) == 1 and blur[blur.shape[0] // 2, blur.shape[1] // 2]:
        return picture.pixels.copy()

    def method(observed: Floats, noise: Floats, ceiling: float) -> Floats:
        noise = np.hypot(noise, NOISE_FLOOR) / strength
        sharp = invert(observed, blur, noise, ceiling, job.check, is_curved=is_curved)
        if is_curved:
            # The curve is steep near black, and would turn small errors there into dark specks.
            sharp = stored_of((sharp + np.hypot(sharp, 2 * DARKEST * light_of(observed))) / 2)
        return _without_ringing(sharp, observed, max(blur.shape), noise)

    return restore_tiles(job, picture, method, 2 * max(blur.shape) + 8, from_black=is_curved)


def _without_ringing(sharp: Floats, observed: Floats, side: int, noise: Floats) -> Floats:
    """Where the blurred image is flat for a kernel's width around, any detail is ringing."""
    smooth = cv2.GaussianBlur(observed, (0, 0), 1.5).reshape(observed.shape)
    detail = smooth - cv2.GaussianBlur(observed, (0, 0), 4).reshape(observed.shape)
    activity = cv2.blur(np.square(detail).mean(2), (side, side))
    flat = np.exp(-np.square(activity / (FLAT * noise) ** 2))[..., None]
    return sharp + flat * (smooth - sharp)
