"""Composes an image from the patches of its own reduced copy: rho(x, x^alpha) in eq. 2."""

from typing import NamedTuple

import numpy as np

from ...optics.fourier import shrink
from ...optics.patches import Floats, PatchAverage, cut, grid, lengths
from ...optics.search import PatchTree

SCALE = 0.75
SIDE = 11
STEP = 3
FLAT = 0.02  # patches whose standard deviation is below about this match by their noise


class CrossScaleMatch(NamedTuple):
    """The composed image, and at each pixel the share of the contrast that it fails to explain."""

    composed: Floats
    mismatch: Floats


def compose_across_scales(image: Floats) -> CrossScaleMatch:
    """Match each patch, up to brightness and contrast, with one of the reduced image."""
    return _compose(image, shrink(image, SCALE))


def recurrence_map(image: Floats) -> Floats:
    """At half size, how much better each patch recurs in the full image than at its own scale.

    Reducing sharpens, so a blurred image lacks the patches of its own reduced copy.
    """
    small = shrink(image, 0.5)
    turned = small[::-1, ::-1]  # so that no patch finds itself
    own = _compose(small, turned, side=7, flat=FLAT / 10, step=1).mismatch
    return own / _compose(small, image, side=7, flat=FLAT / 10).mismatch


def _compose(
    image: Floats, source: Floats, *, side: int = SIDE, flat: float = FLAT, step: int = 2
) -> CrossScaleMatch:
    side = min(side, *source.shape)
    pool, _ = cut(source, grid(source.shape, side, step), side)
    contrast = _norms(pool)
    busy = contrast >= np.median(contrast)
    pool = pool[busy] / contrast[busy, None]
    pool = np.vstack([pool, -pool])

    corners = grid(image.shape, side, STEP)
    queries, means = cut(image, corners, side)
    contrast = _norms(queries)
    queries /= contrast[:, None]
    matches = pool[PatchTree(pool).nearest(queries)[0][:, 0]]
    mismatch = _norms(queries - matches) ** 2 + (flat * side / contrast) ** 2

    composed, error = PatchAverage(image.shape, side), PatchAverage(image.shape, side)
    composed.paste(corners, matches * contrast[:, None], means, mismatch**-2)
    error.paste(corners, np.zeros_like(matches), mismatch, 1 / mismatch)
    return CrossScaleMatch(composed.average(image), error.average(np.ones_like(image)))


def _norms(patches: Floats) -> Floats:
    return lengths(patches) + np.float32(1e-5)
