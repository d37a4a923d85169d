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

from ..common.threads import inlined, kernel
from .likes import SIDE
from .neighbours import Neighbours
from .patches import Floats, Indices, grid

LIKES = 32
_PIXELS = SIDE**2
_THRESHOLD = 2.7
_ROUGHNESS = 0.18
_FLAT = 0.1  # of the ridge: a group that varies less is all noise
_STEEP = 1e5  # of the ridge: one that varies more is beyond single precision, and gains nothing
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
    width, flat = noisy.shape[-1], [at.reshape(-1) for at in (noisy, guide, sums, weights)]
    if each.ridge:
        _regress(likes, width, *flat, each.ridge, each.mixes_pixels, COSINES, _WINDOW)
    else:
        _threshold(likes, width, flat[0], *flat[2:], _haar(each.likes), COSINES, _WINDOW)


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


@kernel
def _threshold(
    likes: Indices,
    width: int,
    noisy: Floats,
    sums: Floats,
    weights: Floats,
    haar: Floats,
    cosines: Floats,
    window: Floats,
) -> None:
    group, spare = _empty(len(haar), _PIXELS), _empty(len(haar), _PIXELS)
    back, forward, values = haar.T.copy(), cosines.T.copy(), group.reshape(-1)
    trust = np.empty(len(haar), np.float32)
    for corners in likes:
        _gather(noisy, width, corners, values)
        np.dot(np.dot(haar, group, spare), forward, group)
        level, kept = values[0], 1
        values[0] = 0
        for i in range(len(values)):
            is_kept = abs(values[i]) > np.float32(_THRESHOLD)
            values[i] = values[i] if is_kept else np.float32(0)
            kept += is_kept
        values[0] = level
        np.dot(back, np.dot(group, cosines, spare), group)
        trust[:] = 1 / kept
        _scatter(values, trust, window, width, corners, sums, weights)


@kernel
def _regress(
    likes: Indices,
    width: int,
    noisy: Floats,
    guide: Floats,
    sums: Floats,
    weights: Floats,
    ridge: float,
    mixes_pixels: bool,
    cosines: Floats,
    window: Floats,
) -> None:
    count = likes.shape[1]
    group, model, result = _empty(count, _PIXELS), _empty(count, _PIXELS), _empty(count, _PIXELS)
    gram, mix, spare = _empty(count, count), _empty(count, count), _empty(count, count)
    means, strengths = _empty(2, _PIXELS), _empty(2, _PIXELS)
    forward = cosines.T.copy()
    trust = np.empty(count, np.float32)
    for corners in likes:
        _gather(noisy, width, corners, group.reshape(-1))
        _gather(guide, width, corners, model.reshape(-1))
        _centre(group, means[0])
        spread = _centre(model, means[1])
        _transform(means[0], forward, strengths[0])
        _transform(means[1], forward, strengths[1])
        left = np.float32(1)  # the noise that is left in the mean
        for i in range(1, _PIXELS):
            power = strengths[1, i] ** 2 * np.float32(count)
            gain = power / (power + np.float32(2 if count > 1 else 1))  # likes overlap
            strengths[0, i] *= gain
            left += gain * gain
        _transform(strengths[0], cosines, means[0])
        trust[:] = count if count > 1 else 1 / left
        if spread < _FLAT * ridge:
            result[:] = 0
        elif spread > _STEEP * ridge:
            trust[:] = 1
            for i in range(count):
                for j in range(_PIXELS):
                    result[i, j] = model[i, j]
        else:
            _invert(np.dot(model, model.T, gram), np.float32(ridge))
            for i in range(count):
                for j in range(count):
                    mix[i, j] = -np.float32(ridge) * gram[i, j]
                mix[i, i] += 1
                trust[i] = 1 / (1 / count + _square(mix[i]))
            if mixes_pixels:
                np.dot(np.dot(np.dot(group, model.T, spare), gram, mix), model, result)
            else:
                np.dot(mix, group, result)
        for i in range(count):
            for j in range(_PIXELS):
                result[i, j] += means[0, j]
        _scatter(result.reshape(-1), trust, window, width, corners, sums, weights)


@kernel
def _empty(rows: int, columns: int) -> Floats:
    return np.empty((rows, columns), np.float32)


@inlined
def _square(values: Floats) -> np.float32:
    """In four sums, since one would have to wait for each addition."""
    a = b = c = d = np.float32(0)
    for i in range(len(values) // 4):
        a, b = a + values[4 * i] ** 2, b + values[4 * i + 1] ** 2
        c, d = c + values[4 * i + 2] ** 2, d + values[4 * i + 3] ** 2
    return a + b + c + d


@kernel
def _transform(vector: Floats, matrix: Floats, product: Floats) -> None:
    """BLAS would spend most of its time on copying the matrix."""
    product[:] = 0
    for i in range(0, _PIXELS, 4):
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        for j in range(len(product)):
            product[j] += (
                a * matrix[i, j]
                + b * matrix[i + 1, j]
                + c * matrix[i + 2, j]
                + d * matrix[i + 3, j]
            )


@kernel
def _centre(group: Floats, mean: Floats) -> np.float32:
    """Takes the mean patch out, and gives the sum of the squares that remain."""
    mean[:] = 0
    for i in range(len(group)):
        for j in range(_PIXELS):
            mean[j] += group[i, j] * np.float32(1 / len(group))
    for i in range(len(group)):
        for j in range(_PIXELS):
            group[i, j] -= mean[j]
    return np.dot(group.reshape(-1), group.reshape(-1))


@kernel
def _invert(matrix: Floats, ridge: np.float32) -> None:
    """In place, with `ridge` on the diagonal. It is symmetric and positive, so sweeps will do."""
    work = np.empty((LIKES, LIKES), np.float32)  # of a known size, which compiles to better code
    row, column = np.empty(LIKES, np.float32), np.empty(LIKES, np.float32)
    for i in range(LIKES):
        for j in range(LIKES):
            work[i, j] = matrix[i, j]
        work[i, i] += ridge
    for k in range(LIKES):
        scale = np.float32(1) / work[k, k]
        for j in range(LIKES):
            column[j], row[j] = work[k, j], work[k, j] * scale
        for i in range(0, LIKES, 4):
            a, b, c, d = column[i], column[i + 1], column[i + 2], column[i + 3]
            for j in range(len(matrix)):
                value = row[j]
                work[i, j] -= a * value
                work[i + 1, j] -= b * value
                work[i + 2, j] -= c * value
                work[i + 3, j] -= d * value
        for j in range(LIKES):
            work[k, j] = work[j, k] = row[j]
        work[k, k] = -scale
    for i in range(LIKES):
        for j in range(LIKES):
            matrix[i, j] = -work[i, j]


@kernel
def _gather(pixels: Floats, width: int, corners: Indices, group: Floats) -> None:
    for i in range(len(corners)):
        for row in range(SIDE):
            source, target = corners[i] + row * width, i * _PIXELS + row * SIDE
            for column in range(SIDE):
                group[np.uint64(target + column)] = pixels[np.uint64(source + column)]


@kernel
def _scatter(
    group: Floats,
    trust: Floats,
    window: Floats,
    width: int,
    corners: Indices,
    sums: Floats,
    weights: Floats,
) -> None:
    for i in range(len(corners)):
        weight, corner = trust[i], corners[i]
        weights[corner] += weight
        for j in range(len(window)):
            group[np.uint64(i * _PIXELS + j)] *= weight * window[j]
        for row in range(SIDE):
            target, source = corner + row * width, i * _PIXELS + row * SIDE
            for column in range(SIDE):
                sums[np.uint64(target + column)] += group[np.uint64(source + column)]
