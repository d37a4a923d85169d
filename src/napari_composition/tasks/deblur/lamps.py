"""Paints out the lamps of a night scene. Clipped, their streaks have edges that look sharp."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...images.pixels import resize
from ...optics.intensities import Intensities
from ...optics.patches import Floats

_PIXELS = 1_000_000  # at which lamps are sought, about
_REACH, _FEATHER = 12, 3  # of a lamp's glow beyond what is clipped, and of the paint's edge
_BRIGHT = 0.98  # a quantile of the scene: what is brighter and touches a lamp is its streak
_DOMINANT, _MOST_AREA, _NIGHT = 0.6, 0.5, 0.33  # shares of the edges, the area and white


def without_lamps(picture: Intensities) -> Intensities | None:
    """None unless the scene is dark, and most of its edges lie round clipped pixels."""
    step = _step(picture)
    small = picture.unit(picture.channels[::step, ::step])
    brightest = np.maximum.reduce(np.moveaxis(small, -1, 0).copy())
    clipped = brightest >= picture.unit(np.array(picture.ceiling))
    near = _widened(clipped, _REACH)
    if not 0 < near.mean() < _MOST_AREA:
        return None
    smooth = cv2.GaussianBlur(brightest, (0, 0), 1)
    energy = np.square(np.gradient(smooth**2)).sum(0)
    if energy[near].sum() < _DOMINANT * energy.sum() or np.median(brightest[~near]) > _NIGHT:
        return None
    parts, _ = ndimage.label(clipped | (smooth > np.quantile(smooth[~near], _BRIGHT)))
    lamps = _widened(np.isin(parts, np.unique(parts[clipped])), 2 * _FEATHER)
    if lamps.mean() > _MOST_AREA:
        return None
    return _painted(picture, small, lamps)


def painted_over(picture: Intensities, places: NDArray) -> Intensities:
    """Without any edges there. A mirrored filling would have those of a mirrored blur."""
    step = _step(picture)
    return _painted(picture, picture.unit(picture.channels[::step, ::step]), places[::step, ::step])


def _step(picture: Intensities) -> int:
    return 1 + int(np.sqrt(picture.channels[..., 0].size / _PIXELS))


def _painted(picture: Intensities, small: Floats, places: NDArray) -> Intensities:
    shape = picture.channels.shape
    cover = resize(cv2.GaussianBlur(places.astype(np.float32), (0, 0), _FEATHER), shape)
    painted = np.empty_like(picture.channels)
    for at in range(shape[2]):
        paint = resize(_filled(small[..., at], ~places), shape)
        values = picture.unit(picture.channels[..., at])
        values += cover * (paint - values)
        painted[..., at] = picture.stored(picture.black + values * (picture.white - picture.black))
    return replace(picture, channels=painted)


def _widened(mask: NDArray, reach: int) -> NDArray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


def _filled(plane: Floats, is_known: NDArray) -> Floats:
    """A smooth picture of the known pixels, each place from the nearest that there are."""
    both = np.dstack([plane * is_known, is_known]).astype(np.float32)
    total = 1e-6 * both.mean((0, 1))
    for side, weight in ((9, 1), (27, 0.03), (81, 0.001)):
        total = total + weight * cv2.blur(cv2.blur(both, (side, side)), (side, side))
    return total[..., 0] / total[..., 1]
