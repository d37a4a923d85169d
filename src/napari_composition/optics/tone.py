"""A camera blurs light, and only then bends it by a tone curve into the values that it stores."""

import numpy as np

from .patches import Floats
from .spectra import Spectrum, filtered

CAMERA_GAMMA = 2.2
_TOE = 0.04  # of light: keeps the curve's slope finite at black, as sRGB does
BENT_BLACK = _TOE ** (1 / CAMERA_GAMMA)
_SLOPE = BENT_BLACK / _TOE / CAMERA_GAMMA  # at black


def light_of(stored: Floats) -> Floats:
    return np.maximum(stored, 0) ** CAMERA_GAMMA


def stored_of(light: Floats) -> Floats:
    return np.maximum(light, 0) ** (1 / CAMERA_GAMMA)


def bent(light: Floats) -> Floats:
    """Nearly the stored values, whose noise is about even, but it goes on below black."""
    return (np.maximum(light, 0) + _TOE) ** (1 / CAMERA_GAMMA) + _SLOPE * np.minimum(light, 0)


def straightened(values: Floats) -> Floats:
    """The inverse of `bent`."""
    below = np.minimum(values - BENT_BLACK, 0)
    return (values - below) ** CAMERA_GAMMA - _TOE + below / _SLOPE


def bending_error(sharp: Floats, transfer: Spectrum) -> Floats:
    """Added to a photograph of `sharp`, this makes it a plain convolution of the bent values."""
    return filtered(sharp, transfer) - bent(filtered(straightened(sharp), transfer))
