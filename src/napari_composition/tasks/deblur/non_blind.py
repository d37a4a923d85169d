"""Removes a known blur from one image."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...optics.intensities import LUMA, Intensities
from ...optics.inversion import invert
from ...optics.patches import Floats
from ...optics.restore import restore_tiles
from ...optics.tone import light_of, stored_of

NOISE_FLOOR = 0.007  # of the contrast: no real blur is uniform or known well enough to go lower
DARKEST = 0.07  # of the blurred light: a place that seems darker than this is mostly error
SHADOW = 0.2  # a colour is in doubt from this loss of a channel's value on, and wholly at twice it
FLAT = 0.3  # an area is flat if its detail is below this many noise levels


def deconvolve_picture(
    job: Job, picture: Intensities, blur: Floats, strength: float, *, is_curved: bool
) -> NDArray:
    """The picture without the blur. Above 1, `strength` gives more detail and more noise."""
    if np.count_nonzero(blur) == 1 and blur[blur.shape[0] // 2, blur.shape[1] // 2]:
        return picture.pixels.copy()

    def method(observed: Floats, noise: Floats, ceiling: float, hidden: NDArray | None) -> Floats:
        noise = np.hypot(noise, NOISE_FLOOR) / strength
        sharp = invert(
            observed, blur, noise, ceiling, job.check, is_curved=is_curved, hidden=hidden
        )
        if is_curved:
            # The curve is steep near black, and would turn small errors there into dark specks.
            sharp = stored_of((sharp + np.hypot(sharp, 2 * DARKEST * light_of(observed))) / 2)
            if sharp.shape[2] == 3:
                sharp = _without_fringes(sharp, observed, max(blur.shape))
        return _without_ringing(sharp, observed, max(blur.shape), noise)

    return restore_tiles(job, picture, method, 2 * max(blur.shape) + 8, from_black=is_curved)


def _without_fringes(sharp: Floats, observed: Floats, side: int) -> Floats:
    """A channel that undershoots beside a bright edge leaves the opposite hue in the shadow.

    So where a channel has lost most of its light, only the hues of the blurred image around count.
    """
    smooth, square = cv2.blur(observed, (3, 3)), np.ones((side | 1, side | 1), np.uint8)
    around, colour = (each - (each @ LUMA)[..., None] for each in (smooth, sharp))
    allowed = colour.clip(
        np.minimum(2 * cv2.erode(around, square), 0), np.maximum(2 * cv2.dilate(around, square), 0)
    )
    loss = np.maximum.reduce(np.moveaxis(1 - sharp / (smooth + 1e-3), 2, 0).copy())
    doubt = cv2.blur((loss / SHADOW - 1).clip(0, 1), (3, 3))
    return sharp + doubt[..., None] * (allowed - colour)


def _without_ringing(sharp: Floats, observed: Floats, side: int, noise: Floats) -> Floats:
    """Where the blurred image is flat for a kernel's width around, any detail is ringing."""
    smooth = cv2.GaussianBlur(observed, (0, 0), 1.5).reshape(observed.shape)
    detail = smooth - cv2.GaussianBlur(observed, (0, 0), 4).reshape(observed.shape)
    activity = cv2.blur(np.square(detail).mean(2), (side, side))
    flat = np.exp(-np.square(activity / (FLAT * noise) ** 2))[..., None]
    return sharp + flat * (smooth - sharp)
