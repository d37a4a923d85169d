"""Filters each patch together with its likes. The noise is white, with a variance of 1.

The first pass is that of BM3D (Dabov et al. 2007). The second combines a group's patches as
NL-Ridge does (Herbreteau and Kervrann 2022), and the third its pixels, as non-local Bayes does
(Lebrun et al. 2013). Each takes the last one's estimate as its guide.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from .group_filters import LIKES, regress, threshold
from .likes import SIDE
from .neighbours import Neighbours
from .patches import Floats, Indices, grid

_ROUGHNESS = 0.18
_BATCH = 2048  # groups between two checks for cancelling
_TAPER = np.kaiser(SIDE, 1.3).astype(np.float32)
_WINDOW = np.outer(_TAPER, _TAPER).ravel()
_LINE = fft.dct(np.eye(SIDE), norm="ortho", axis=0)
COSINES = np.kron(_LINE, _LINE).astype(np.float32)  # one pattern a row


class Pass(NamedTuple):
    step: int  # between the patches that seek their likes
    offset: int  # of those patches. Each pass has another, so that none leaves a pattern
    likes: int
    ridge: float = 0.0  # none for the first pass, which has no guide
    mixes_pixels: bool = False


TOGETHER = (Pass(6, 0, 16), Pass(7, 2, LIKES, 29.0), Pass(6, 3, LIKES, 32.0, mixes_pixels=True))
ALONE = (Pass(2, 0, 1), Pass(2, 1, 1, 1.0))  # each patch by itself, for comparison


def filter_groups(
    noisy: Floats,
    guide: Floats,
    each: Pass,
    neighbours: Neighbours,
    check: Callable[[], None],
) -> tuple[Floats, Floats]:
    """One pass over (C, P, H, W): channels, of which the first finds the likes, and planes.

    Also gives the recurrence, (P, H, W): how alike each patch's likes are, from 0 to 1.
    """
    corners = grid(noisy.shape[2:], SIDE, each.step, each.offset)
    sums, weights = np.zeros_like(noisy), np.zeros_like(noisy)
    recurrence, counted = np.zeros_like(noisy[0]), np.zeros_like(noisy[0, 0])
    counted.ravel()[corners] = 1
    searched = roughened(guide[0], noisy[0]) if each.ridge else noisy[0]
    for plane in range(len(searched)):
        find = neighbours.search(plane, guide[0], searched, is_noisy=not each.ridge)
        for start in range(0, len(corners), _BATCH):
            check()
            batch = corners[start : start + _BATCH]
            likes = batch[:, None] + plane * counted.size
            if each.likes > 1:
                likes, distances = find(batch, each.likes)
                recurrence[plane].ravel()[batch] = alikeness(distances[:, 1:]).mean(1)
            for arrays in zip(noisy, guide, sums, weights, strict=True):
                _filter(each, likes, *arrays)
    return sums / _spread(weights), _spread(recurrence) / _spread(counted)


def roughened(guide: Floats, noisy: Floats) -> Floats:
    """What is searched: with some of the noisy image, for detail that the guide has lost."""
    return guide + np.float32(_ROUGHNESS) * (noisy - guide)


def alikeness(distances: Floats) -> Floats:
    """1 for the same patch, and a half for one that differs by as much as the noise."""
    return 1 / (1 + distances)


def _filter(
    each: Pass, likes: Indices, noisy: Floats, guide: Floats, sums: Floats, weights: Floats
) -> None:
    width = noisy.shape[-1]
    noisy, guide, sums, weights = (at.reshape(-1) for at in (noisy, guide, sums, weights))
    if each.ridge:
        ridge, mixes_pixels = each.ridge, each.mixes_pixels
        regress(likes, width, noisy, guide, sums, weights, ridge, mixes_pixels, COSINES, _WINDOW)
    else:
        threshold(likes, width, noisy, sums, weights, _haar(each.likes), COSINES, _WINDOW)


def _spread(weights: Floats) -> Floats:
    """From each patch's corner over its pixels, in place."""
    taper, last = _TAPER, (SIDE - 1, SIDE - 1)
    for plane in weights.reshape(-1, *weights.shape[-2:]):
        plane[:] = cv2.sepFilter2D(plane, -1, taper, taper, anchor=last, borderType=0)
    return weights


@cache
def _haar(size: int) -> Floats:
    if size == 1:
        return np.ones((1, 1), np.float32)
    halves = np.kron(_haar(size // 2), [1, 1]), np.kron(np.eye(size // 2), [1, -1])
    return (np.vstack(halves) / np.sqrt(2)).astype(np.float32)
