"""Whether a photograph is hazy at all, and whether it was taken under water."""

import numpy as np
from numpy.typing import NDArray

from ...optics.patches import Floats
from .cues import least_transmission, local_mean, local_minimum
from .pairs import Pairs
from .weights import DehazeWeights

GREY_DOUBT = 0.6  # off the log odds of haze: without colour, a pale landscape looks just like it
_ODDS = (-0.5, 0.5)  # the log odds at which none of the haze goes, and all
_DEPTH = (0.12, 0.16)  # likewise, the range of the veil over the picture
_UNKNOWN_DISSENT = (0.35, 100)  # what is assumed without pairs, and how many pairs that is worth
_SIDE = 21  # of a neighbourhood at half size
# The values at which each sign of water is absent and complete. Too few pictures exist to fit them.
_AIRLIGHT_RED, _OBJECT_RED, _WATER_VEIL = (0.65, 0.5), (0.75, 0.6), (0.08, 0.16)


def haze_features(image: Floats, airlight: NDArray, sky: Floats, pairs: Pairs) -> NDArray:
    """The veil over the details, its unevenness, the contrast behind it, the sky, and dissent.

    Pale walls look like haze to any local test. But haze lifts the blacks of detailed things too,
    changes slowly from place to place, and leaves no strong contrast where it is thick.
    """
    low, high = local_minimum(image, _SIDE), -local_minimum(-image, _SIDE)
    veil = _veil(image, airlight)
    land = sky <= max(0.3, sky.min())
    unevenness = np.log(0.005 + np.abs(veil - local_mean(veil, _SIDE))[land].mean())
    contrast = np.quantile((high - low).mean(2)[veil >= np.quantile(veil[land], 0.75)], 0.9)
    veiled = np.average(veil, weights=local_mean(_detail(image), 5).clip(1e-9))
    return np.array([veiled, unevenness, contrast, sky.mean(), _dissent(pairs, airlight)])


def _dissent(pairs: Pairs, airlight: NDArray) -> float:
    """The share of pairs whose fainter patch lies further from the airlight than its partner.

    Haze draws a patch towards the airlight as it takes its contrast. Shade and paint do not.
    """
    near, far = np.linalg.norm(pairs.means - airlight, axis=2).T
    share, count = _UNKNOWN_DISSENT
    return float(np.sum(far > 1.2 * near) + share * count) / (len(far) + count)


def haziness(
    image: Floats, airlight: NDArray, sky: Floats, pairs: Pairs, fitted: DehazeWeights
) -> float:
    """From 0 to 1: how much of the apparent haze to remove."""
    features = haze_features(image, airlight, sky, pairs)
    is_grey = np.ptp(image[::4, ::4], axis=2).max() < 0.01
    odds = np.append(features, 1) @ fitted.haze_odds - GREY_DOUBT * is_grey
    # A pale texture looks like thick haze, but it has no depth.
    depth = np.ptp(np.quantile(_veil(image, airlight), [0.05, 0.95]))
    return float(min(np.interp(odds, _ODDS, (0, 1)), np.interp(depth, _DEPTH, (0, 1))))


def _veil(image: Floats, airlight: NDArray) -> Floats:
    return 1 - least_transmission(local_minimum(image, _SIDE), airlight).clip(0, 1)


def submersion(image: Floats, airlight: NDArray) -> float:
    """From 0 to 1: both the veil and the objects behind it have lost their red. RGB only."""
    detail = _detail(image)  # so that a blue sky does not count
    veil = np.average(local_minimum(image, 15).sum(2), weights=detail) / (airlight.sum() + 0.02)
    signs = (
        (_redness(airlight), _AIRLIGHT_RED),
        (np.average(_redness(image), weights=detail), _OBJECT_RED),
        (veil, _WATER_VEIL),
    )
    return float(np.prod([np.clip((sign - no) / (yes - no), 0, 1) for sign, (no, yes) in signs]))


def _detail(image: Floats) -> Floats:
    grey = image.mean(2)
    return np.abs(grey - local_mean(grey, 3)) + np.float32(1e-9)


def _redness(colours: NDArray) -> NDArray:
    return colours[..., 0] / (colours[..., 1:].max(-1) + 0.02)
