"""The colour of the haze: a guess from the cells, which the co-occurring pairs correct (eq. 6)."""

import numpy as np
from numpy.typing import NDArray

from ...optics.patches import Floats
from .cells import Cells, describe, squared
from .cues import least_transmission
from .network import Network
from .pairs import Pairs
from .weights import DehazeWeights

_ROUNDS = 3
_RATIO_TOLERANCE = 0.1  # between a pair's contrast ratio and that of its dark channels
_INERTIA = 1e-3  # the guess's own weight, which decides where hardly a pair agrees with it


def guess_airlight(image: Floats, network: Network) -> NDArray:
    """Channels that are not three are each taken as a grey image."""
    square = squared(image)
    parts = [square] if image.shape[2] == 3 else np.split(square, image.shape[2], 2)
    cells = Cells(*(np.stack(at, 1) for at in zip(*map(describe, parts), strict=True)))
    colours = network.airlight(cells)
    return (colours[0] if image.shape[2] == 3 else colours.mean(1)).clip(0, 1)


def refine_airlight(guess: NDArray, pairs: Pairs, fitted: DehazeWeights) -> tuple[NDArray, Floats]:
    """Climb towards the nearest peak among the airlights that the pairs give one by one.

    Also gives each pair's weight. Pairs that only look alike vote for the scene's own colours, so
    a vote may differ much in brightness but little in hue.
    """
    ratio, airlight = pairs.ratio, guess
    votes = (pairs.means[:, 1] - ratio[:, None] * pairs.means[:, 0]) / (1 - ratio[:, None])
    for _ in range(_ROUNDS):
        near, far = least_transmission(pairs.darkest, airlight).clip(0.01, 1).T
        consistent = np.exp(-0.5 * ((far / near - ratio) / _RATIO_TOLERANCE) ** 2)
        offsets = votes - airlight
        brighter = offsets.mean(1)
        hue = ((offsets - brighter[:, None]) ** 2).mean(1) / fitted.hue_tolerance**2
        close = (1 + hue + (brighter / fitted.brightness_tolerance) ** 2) ** -2
        weights = consistent * close * (near - far).clip(0) * np.exp(10 * (pairs.correlation - 1))
        airlight = (weights @ votes + _INERTIA * guess) / (weights.sum() + _INERTIA)
    return (guess + fitted.trust * (airlight - guess)).clip(0, 1).astype(np.float32), weights
