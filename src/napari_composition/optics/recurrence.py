"""Composes an image from the patches of its own reduced copy: rho(x, x^alpha) in eq. 2."""

from typing import NamedTuple

import numpy as np

from .fourier import shrink
from .patches import Collage, Floats, cut, grid
from .search import PatchTree

SCALE = 0.75
SIDE = 11
STEP = 3
FLAT = 0.02  # patches whose standard deviation is below about this match by their noise


class Composition(NamedTuple):
    """The collage, and at each pixel the share of the local contrast that it fails to explain."""

    collage: Floats
    mismatch: Floats


def compose_across_scales(image: Floats) -> Composition:
    """Match each patch, up to brightness and contrast, with one of the reduced image."""
    return _compose(image, shrink(image, SCALE))


def recurrence_map(image: Floats) -> Floats:
    """How well each patch recurs at a third of the scale, relative to its own scale.

    Blurred patches are plain, and so match well anywhere. What gives them away is that they
    match better at their own scale: this is near 1 where the image is sharp, and lower if not.
    """
    # Turned round, so that no patch finds itself.
    own = _compose(image, image[::-1, ::-1], flat=FLAT / 4).mismatch
    return own / _compose(image, shrink(image, 1 / 3), flat=FLAT / 4, step=1).mismatch


def _compose(image: Floats, source: Floats, *, flat: float = FLAT, step: int = 2) -> Composition:
    side = min(SIDE, *source.shape)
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

    collage, doubt = Collage(image.shape, side), Collage(image.shape, side)
    collage.paste(corners, matches * contrast[:, None], means, mismatch**-2)
    doubt.paste(corners, np.zeros_like(matches), mismatch, 1 / mismatch)
    return Composition(collage.average(image), doubt.average(np.ones_like(image)))


def _norms(patches: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", patches, patches)) + np.float32(1e-5)
