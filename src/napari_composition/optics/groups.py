"""Filters each patch together with its likes. The noise is white, with a variance of 1.

A pass without a guide is the first one of BM3D (Dabov et al. 2007). With a guide, it combines a
group's patches as NL-Ridge does (Herbreteau and Kervrann 2022), or its pixels, as non-local Bayes
does (Lebrun et al. 2013).
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from .group_filters import LIKES, Patterns, regress, threshold
from .likes import SIDE
from .matrices import LANES, zeros
from .neighbours import Neighbours
from .patches import Floats, Indices, grid

_SOFT = 0.6  # the blur under which a noisy plane is searched


class Pass(NamedTuple):
    step: int  # between the patches that seek their likes
    offset: int  # of those patches. Each pass has another, so that none leaves a pattern
    likes: int = LIKES
    ridge: float = 0.0  # none for the first pass, which has no guide
    mixes_pixels: bool = False
    roughness: float = 0.18  # how much of what the guide lacks is searched too
    firmer: float = 1.0  # a factor for the ridge in all channels but the first
    side: int = SIDE  # of the patches: up to 8, and much quicker up to 5
    share: float = 1.0  # of what the guide has left out, that this pass looks at again


def filter_groups(
    noisy: Floats,
    guide: Floats,
    each: Pass,
    neighbours: Neighbours,
    check: Callable[[], None],
) -> tuple[Floats, Floats]:
    """One pass over (C, P, H, W): channels, of which the first finds the likes, and planes.

    Also gives the recurrence, as smaller planes: how alike each patch's likes are, from 0 to 1.
    """
    side, (height, width) = each.side, noisy.shape[2:]
    corners = grid((height, width), side, each.step, each.offset)
    flat_noisy, noisy = _with_room(noisy)
    flat_guide, guide = _with_room(guide)
    if each.share < 1:  # the noise that is left has a deviation of 1 again
        noisy -= guide
        guide /= np.float32(each.share)
        noisy += guide
    searched = guide[0]
    if each.ridge and each.roughness:
        searched = searched + np.float32(each.roughness) * (noisy[0] - searched)
    sums, weights = np.zeros_like(flat_noisy), np.zeros_like(flat_noisy)
    recurrence = np.zeros((len(searched), len(corners)), np.float32)
    firmer = each._replace(ridge=each.ridge * each.firmer)
    for plane in range(len(searched)):
        check()
        likes = corners[:, None] + plane * height * width
        if each.likes > 1:
            own = searched[plane]
            own = own if each.ridge else cv2.GaussianBlur(own, (3, 3), _SOFT)
            likes, distances = neighbours.search(plane, own, corners, each.likes, side)
            recurrence[plane] = alikeness(distances[:, 1:]).mean(1)
        for at, arrays in enumerate(zip(flat_noisy, flat_guide, sums, weights, strict=True)):
            check()
            _filter(firmer if at else each, likes, width, *arrays)
    result, weights = (at[:, :-SIDE].reshape(noisy.shape) for at in (sums, weights))
    taper, last = _taper(side), (side - 1, side - 1)
    for own in np.ndindex(noisy.shape[:2]):  # each weight is at its patch's corner
        spread = cv2.sepFilter2D(weights[own], -1, taper, taper, anchor=last, borderType=0)
        result[own] *= each.share / spread
    return result, recurrence.reshape(len(searched), -1, np.sum(corners < width))


def _with_room(channels: Floats) -> tuple[Floats, Floats]:
    """A copy with a row for each channel, and room for the kernels to overshoot; and its view."""
    flat = np.zeros((len(channels), channels[0].size + SIDE), np.float32)
    view = flat[:, :-SIDE].reshape(channels.shape)
    view[:] = channels
    return flat, view


def alikeness(distances: Floats) -> Floats:
    """1 for the same patch, and a half for one that differs by as much as the noise."""
    return 1 / (1 + distances)


def _filter(
    each: Pass,
    likes: Indices,
    width: int,
    noisy: Floats,
    guide: Floats,
    sums: Floats,
    weights: Floats,
) -> None:
    patterns, ridge = _patterns(each.side), each.ridge
    if each.ridge:
        regress(likes, width, noisy, guide, sums, weights, ridge, each.mixes_pixels, patterns)
    else:
        haar = np.pad(_haar(each.likes), (0, -each.likes % 4))
        threshold(likes, width, noisy, sums, weights, haar, haar.T.copy(), patterns)


def _taper(side: int) -> Floats:
    return np.kaiser(side, 1.3).astype(np.float32)


def cosines(side: int) -> Floats:
    """One pattern a row."""
    line = fft.dct(np.eye(side), norm="ortho", axis=0)
    return np.kron(line, line).astype(np.float32)


@cache
def _patterns(side: int) -> Patterns:
    pixels, size = side**2, -(-(side**2) // LANES) * LANES
    back, forward, identity = zeros(size, size), zeros(size, size), zeros(LANES, LANES)
    back[:pixels, :pixels], forward[:pixels, :pixels] = cosines(side), cosines(side).T
    np.fill_diagonal(identity, 1)
    window = np.outer(_taper(side), np.pad(_taper(side), (0, SIDE - side)))
    inside = (np.arange(size) < pixels).astype(np.float32)
    return Patterns(side, back, forward, inside, window, identity)


@cache
def _haar(size: int) -> Floats:
    if size == 1:
        return np.ones((1, 1), np.float32)
    halves = np.kron(_haar(size // 2), [1, 1]), np.kron(np.eye(size // 2), [1, -1])
    return (np.vstack(halves) / np.sqrt(2)).astype(np.float32)
