"""Separates lights that are brighter than white, round which a smooth prior would ring."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from .fourier import Observation
from .patches import Floats
from .spectra import filtered

FEW_PIXELS = 8  # so few may be at white by chance
_ROUNDS, _TRIAL = 50, 10
_PEDESTAL = 0.01
_BRIGHT, _DAZZLING, _GLARE = 1.5, 2.5, 0.03  # in units of white


def separate_lights(
    frames: Sequence[Observation], ceiling: float, check: Callable[[], None]
) -> list[Floats]:
    """Take the lights out of each channel's frame, and return them sharp."""
    lights = [
        _remove_lights(frame, ceiling, check)
        if np.sum(frame.least >= ceiling) > FEW_PIXELS
        else np.zeros(frame.shape, np.float32)
        for frame in frames
    ]
    if len(lights) == 1 or not any(each.any() for each in lights):
        return lights
    # What was clipped has neither a known colour nor a known texture, and would be confetti.
    white = cv2.GaussianBlur(np.mean(lights, 0), (0, 0), 0.7)
    return [np.maximum(each, white) for each in lights]


def _remove_lights(frame: Observation, ceiling: float, check: Callable[[], None]) -> Floats:
    """Subtract the blurred lights from the frame, and return the sharp ones.

    They come from an accelerated Richardson-Lucy, whose positivity gathers a streak into its
    source. Under the glare of the brightest, the scene is marked as unknown.
    """

    def blurred(image: Floats, transfer: Floats = frame.transfer) -> Floats:
        return filtered(image, transfer)

    observed, back = frame.observed.clip(0, None) + _PEDESTAL, frame.transfer.conj()
    sharp = ahead = observed
    for turn in range(_ROUNDS):
        check()
        predicted = blurred(ahead).clip(1e-3, None)
        ratio = observed / predicted
        ratio[frame.unknown & (predicted > frame.least)] = 1
        sharp, before = ahead * blurred(ratio, back).clip(1e-3, None), sharp
        ahead = sharp * (sharp / (before + 1e-12)).clip(0.5, 2) ** (turn / (turn + 3))
        if turn == _TRIAL and np.sum(sharp[frame.inside] > _BRIGHT * ceiling) <= FEW_PIXELS:
            return np.zeros_like(sharp)  # white things, but no lights

    clipped = frame.observed >= ceiling
    frame.observed[clipped] = np.maximum(blurred(sharp) - _PEDESTAL, frame.observed)[clipped]
    lights = (sharp - _BRIGHT * ceiling).clip(0, None)
    streaks = blurred(lights)
    frame.observed -= streaks
    frame.least -= streaks
    dazzled = blurred((sharp - _DAZZLING * ceiling).clip(0, None)) > _GLARE * ceiling
    frame.unknown |= dazzled
    frame.least[dazzled] = -np.inf
    return lights
