"""Tells whether a tone curve lies between the blur and the stored values."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...images.item import Item
from ...optics.denoise import denoise
from ...optics.fourier import Observation, gradient_energy, gradients
from ...optics.intensities import Intensities
from ...optics.patches import Floats, most_textured_window
from ...optics.spectra import filtered
from ...optics.tone import bending_error, bent, light_of
from .lamps import without_lamps
from .settings import Tone

SURELY_LINEAR, UNDECIDED, SURELY_CURVED = 0.15, 0.7, 1.05  # see `curve_share`
_ALIKE = 0.6  # a correlation
_WINDOW = 400
_SMOOTHING = 0.01
_SHARES = np.linspace(-0.5, 1.5, 21).tolist()
_DARK_FIELD = 0.2  # of the contrast: where the median of a fluorescence image lies at most


def expected(item: Item, picture: Intensities, tone: Tone, *, has_lamps: bool) -> tuple[bool, bool]:
    """Whether the image is likelier curved than linear, and whether that is in doubt.

    Colour pictures and JPEGs come from cameras. Deep grey images and separate channels come from
    instruments, and so do bright things on a dark field, whose light people go on to measure.
    Clipped lamps spoil every test of the tone, so with them the expectation stands.
    """
    if tone != "auto":
        return tone == "camera", False
    path = item.origin.path
    is_jpeg = path is not None and path.suffix.lower() in (".jpg", ".jpeg")
    some = picture.channels[::4, ::4]
    if picture.black < 0:
        return False, False
    if is_jpeg:
        return True, not has_lamps
    low, span = picture.contrast()
    is_dark_field = bool(np.median(some) < low[0] + _DARK_FIELD * span[0])
    if picture.is_rgb and (some[..., 0] != some[..., 1]).any():
        is_photograph = not is_dark_field or _are_alike(some)  # at night, or else merged stains
        return is_photograph, is_photograph and not has_lamps
    if picture.white > 255 or (some.shape[2] > 1 and not picture.is_rgb):
        return False, False
    return False, not is_dark_field


def _are_alike(channels: NDArray) -> bool:
    """Whether all channels show the same things."""
    covariance = np.cov(channels.reshape(-1, channels.shape[2]).T)
    spread = np.sqrt(covariance.diagonal())
    return bool((covariance > _ALIKE * np.outer(spread, spread)).all())


def curve_share(picture: Intensities, window: tuple[slice, slice], blur: Floats) -> float:
    """How much of the curve's effect must be undone for the sparsest gradients.

    Under a curve, bright things spread further than dark ones, which leaves ghosts beside edges.
    The share is about 0 for a linear image, and above 1 for a photograph.
    """
    low, span = picture.contrast(from_black=True)
    green = picture.channels[(*window, picture.channels.shape[2] // 2)]
    image = picture.scaled(green, low[0], span[0])
    image = image[most_textured_window(image, _WINDOW)]
    frame = Observation(image, blur, ceiling=float((picture.ceiling - low[0]) / span[0]))
    smoothing = _SMOOTHING * frame.roughness
    sharp = frame.solve(None, smoothing, 8)
    energy = gradient_energy(sharp[frame.inside]) + 1e-12
    gain = frame.transfer.conj() / (frame.power + smoothing + 1e-6)
    ghosts = np.zeros_like(sharp)
    for _ in range(2):
        clean = denoise(sharp + ghosts / 2, np.sqrt(energy))
        ghosts = filtered(bending_error(bent(light_of(clean)), frame.transfer), gain)
    seen = cv2.blur(frame.unknown.astype(np.float32), (9, 9)) < 0.05
    if not seen.any():
        return 0.0
    (a, b), (c, d) = ([part[seen] for part in gradients(each)] for each in (sharp, ghosts))
    own, shared, added = a * a + b * b + 0.1 * energy, 2 * (a * c + b * d), c * c + d * d
    return min(_SHARES, key=lambda t: np.log(own + t * shared + t * t * added).mean(dtype=float))


def is_curved(item: Item, picture: Intensities, blur: Floats, tone: Tone) -> bool:
    """For a kernel that is given."""
    guess, is_open = expected(item, picture, tone, has_lamps=without_lamps(picture) is not None)
    return curve_share(picture, np.s_[:, :], blur) > UNDECIDED if is_open else guess
