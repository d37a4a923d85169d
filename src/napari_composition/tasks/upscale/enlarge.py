"""Enlarges one tile so that it agrees with the kernel, with detail from its own patches."""

from collections.abc import Callable

import cv2
import numpy as np

from ...optics.fourier import Observation
from ...optics.intensities import LUMA
from ...optics.inversion import invert
from ...optics.patches import Floats, PatchAverage, cut, grid, lengths
from ...optics.search import PatchTree
from .lens import mean_variance, reduce

NOISE_FLOOR = 0.0025
_SIDE, _NEIGHBOURS, _FLAT = 5, 8, 0.06
_CRISP = 0.8  # a kernel of less variance leaves little to undo, and inverting it draws steps
_FORESEEN = 0.45  # the most detail that look-alikes foretell, as a share of that one scale down


def enlarge(
    observed: Floats,
    blur: Floats,
    factor: int,
    noise: Floats,
    check: Callable[[], None],
    *,
    recurrence: bool,
    detail_error: float,
) -> Floats:
    """From (h, w, 1 or 3) to `factor` times that size. Colour follows the brightness."""
    grey = observed @ LUMA if observed.shape[2] == 3 else observed[..., 0]
    variance = float(np.mean(noise**2))

    def agreeing(large: Floats, small: Floats) -> Floats:
        check()
        frame = Observation(small, blur, factor=factor)
        penalty = np.full_like(frame.roughness, variance / detail_error**2)
        return frame.solve(frame.padded(large), penalty, 10)[frame.inside]

    def restore(small: Floats, noise: Floats) -> Floats:
        if mean_variance(blur, factor) > _CRISP:
            return invert(small, blur, noise, np.inf, check, factor=factor)
        large = cv2.resize(small, None, fx=factor, fy=factor, interpolation=cv2.INTER_LANCZOS4)
        return agreeing(large, small)

    large = restore(grey, noise)
    if recurrence:
        # One scale down, the truth is known: it shows what restoring misses in each patch.
        redone = restore(reduce(grey, blur, factor), noise[::factor, ::factor])[
            : grey.shape[0], : grey.shape[1]
        ]
        missed = grey - redone
        detail = missing_detail(large, redone, missed)
        # More comes from a regular pattern, whose thin lines are taken for its thick ones.
        large = large + detail * min(1, _FORESEEN**2 * missed.var() / (detail.var() + 1e-30))
    large = agreeing(large, grey)
    if observed.shape[2] == 1:
        return large[..., None]

    def tint(channel: int) -> Floats:
        check()
        frame = Observation(observed[..., channel] - grey, blur, factor=factor)
        return frame.solve(None, 1000 * variance * frame.roughness, 10)[frame.inside]

    red, blue = tint(0), tint(2)
    return large[..., None] + np.dstack([red, -(LUMA[0] * red + LUMA[2] * blue) / LUMA[1], blue])


def missing_detail(image: Floats, example: Floats, detail: Floats) -> Floats:
    """For each patch of `image`, the mean `detail` under its nearest neighbours in `example`."""
    corners = grid(example.shape, _SIDE)
    pool, details = cut(example, corners, _SIDE)[0], cut(detail, corners, _SIDE)[0]
    pool_contrast = lengths(pool)[:, None] + _FLAT
    details /= pool_contrast * _NEIGHBOURS

    corners = grid(image.shape, _SIDE, 2)
    queries, means = cut(image, corners, _SIDE)
    contrast = lengths(queries)[:, None] + _FLAT
    found, distances = PatchTree(pool / pool_contrast).nearest(queries / contrast, _NEIGHBOURS)
    pasted = PatchAverage(image.shape, _SIDE)
    borrowed = sum(details[neighbour] for neighbour in found.T) * contrast
    pasted.paste(corners, borrowed, np.zeros_like(means), 1 / (distances[:, 0] + 0.01))
    return pasted.average(np.zeros_like(image))
