"""Tells the disc of a lens that is out of focus by the dark rings in the image's spectrum.

Soft and noisy images have no edges that would show it.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ...optics.patches import Floats, most_textured_window
from .spectrum import periodogram

_RADII = np.geomspace(2, 24, 100)
_RINGS, _HIGHEST = 160, 0.48  # cycles a pixel
_SCATTER = 0.06  # of a scene's own power about a smooth curve, as a share
_LEAK = 0.06  # no real lens makes the rings quite dark
_CONVINCING, _WELL_FITTED = 6.0, 0.8  # log likelihoods: in all, and for each ring
_FIRST_RING, _LEAST_FALL = 0.61, 0.6  # in cycles a radius; the scene's log power up to there
_WINDOW, _STEPS = 640, 15


def find_disc(image: Floats) -> Floats | None:
    """None unless a disc explains the spectrum clearly better than a smooth fall does."""
    power, down, across = periodogram(image[most_textured_window(image, _WINDOW)])
    frequency = np.hypot(down, across).ravel()
    ring = (frequency * _RINGS / _HIGHEST).astype(np.intp)
    counts = np.bincount(ring, minlength=_RINGS)[:_RINGS]
    used = (counts > 0) & (np.arange(_RINGS) >= 4)
    power, frequency = (
        np.bincount(ring, each, _RINGS)[:_RINGS][used] / counts[used]
        for each in (power.ravel(), frequency)
    )
    phases = 2 * np.pi * np.outer(_RADII, frequency)
    passed = (2 * special.j1(phases) / phases) ** 2 + _LEAK / (1 + phases) ** 3
    weights = 1 / (2 / counts[used] + _SCATTER**2)
    costs, scenes = _fit(power, frequency, weights, np.vstack([frequency**0, passed]))
    smooth, best = costs[0], int(costs[1:].argmin())
    # Any blur with dark bands is fitted better by a disc, but only a disc is fitted well.
    is_disc = costs[1 + best] < min(smooth - _CONVINCING, _WELL_FITTED * len(power))
    # Round objects of one size have the same rings, over the flat spectrum of their positions.
    fall = scenes[1 + best, 0] - np.interp(_FIRST_RING / _RADII[best], frequency, scenes[1 + best])
    return disc(_RADII[best]) if is_disc and best and fall > _LEAST_FALL else None


def disc(radius: float) -> Floats:
    reach = int(radius + 1)
    inside = (radius + 0.5 - np.hypot(*(np.indices((2 * reach + 1,) * 2) - reach))).clip(0, 1)
    return (inside / inside.sum()).astype(np.float32)


def _fit(
    power: NDArray, frequency: NDArray, weights: NDArray, passed: NDArray
) -> tuple[NDArray, NDArray]:
    """For each row of `passed`, the misfit and the log power of the likeliest smooth scene."""
    terms = np.column_stack(
        [frequency**0, np.log(10 * frequency), 10 * frequency, 10 * frequency**2]
    )
    floor = np.quantile(power, 0.1)
    clear = np.sqrt((1 - floor / power).clip(0.01) ** 4 * weights)
    start = np.log((power - floor).clip(0.1 * floor) / (passed + 0.01 * passed.mean(1)[:, None]))
    scene = np.linalg.lstsq(terms * clear[:, None], (start * clear).T)[0].T
    fitted = np.column_stack([scene, np.full(len(passed), np.log(floor))])
    least = np.full(len(passed), np.inf)
    for _ in range(_STEPS):  # Gauss-Newton
        signal = passed * np.exp(np.minimum(fitted[:, :-1] @ terms.T, 30))
        total = signal + np.exp(fitted[:, -1:])
        misfit, share = np.log(power / total), (signal / total)[..., None]
        least = np.minimum(least, misfit**2 @ weights / 2)
        slopes = np.dstack([share * terms, 1 - share])
        weighted = np.swapaxes(slopes * weights[:, None], 1, 2)
        step = np.linalg.solve(weighted @ slopes + np.eye(5), weighted @ misfit[..., None])[..., 0]
        fitted += step / np.maximum(np.abs(step).max(1, keepdims=True), 1)
    return least, fitted[:, :-1] @ terms.T
