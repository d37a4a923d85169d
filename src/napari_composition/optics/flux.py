"""Brings a restored image within what its dtype holds without gaining or losing light."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .patches import Floats

_SIDES = (5, 5, 9, 17, 33)  # of the ever wider squares in which room is sought
_BLOCK = 8
# Breaks near ties, which would otherwise draw the blocks' outlines on a smooth background.
_SCATTER = np.random.default_rng(0).permutation(_BLOCK**2).astype(np.float32) / _BLOCK**2


def clip_below(image: Floats, floor: float) -> Floats:
    """The (h, w, C) image with nothing below `floor`, and the same sum in each neighbourhood.

    Clipping alone would turn the dark rings round a bright point into added light. Here the
    deficit is taken from the nearest pixels, in proportion to their values.
    """
    if image.min() >= floor:
        return image
    surplus, deficit = np.maximum(image - floor, 0), np.maximum(floor - image, 0)
    for side in _SIDES:
        if not deficit.any():
            break
        nearby = _mean(surplus, side)
        taken = np.minimum(deficit, nearby)
        surplus *= 1 - _mean(taken / np.maximum(nearby, 1e-12), side)
        deficit -= taken
    return surplus + floor


def clip_above(image: Floats, top: float) -> Floats:
    """Likewise, light above `top` flows over into the nearest pixels that have room for it."""
    return -clip_below(-image, -top)


def round_in_blocks(image: NDArray) -> NDArray:
    """Whole counts with the same sum in each small block of an (h, w, C) image.

    Plain rounding would take all the light from a denoised background of 0.4 counts.
    """
    height, width, count = image.shape
    padded = np.pad(image, [(0, -height % _BLOCK), (0, -width % _BLOCK), (0, 0)])
    whole = np.floor(padded)
    layout = (len(padded) // _BLOCK, _BLOCK, -1, _BLOCK, count)
    blocks = (padded - whole).reshape(layout).transpose(0, 2, 4, 1, 3)
    rest = blocks.reshape(-1, _BLOCK**2)
    order = np.argsort((_SCATTER / 2 * (rest - 1) - 1) * rest, kind="stable")
    carried = np.empty(rest.shape, bool)
    np.put_along_axis(carried, order, np.arange(_BLOCK**2) < np.rint(rest.sum(1))[:, None], 1)
    whole += carried.reshape(blocks.shape).transpose(0, 3, 1, 4, 2).reshape(whole.shape)
    return whole[:height, :width]


def _mean(image: Floats, side: int) -> Floats:
    mean = cv2.blur(image, (side, side), borderType=cv2.BORDER_CONSTANT)
    return np.maximum(mean, 0).reshape(image.shape)
