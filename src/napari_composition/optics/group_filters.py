"""The kernels that filter groups of patches.

Images are flat, with `SIDE` spare values at their ends. A group has a patch a row, filled up with
zeros to whole `Lanes`.
"""

from typing import NamedTuple

import numpy as np

from ..common.threads import kernel
from .lanes import load, store, total
from .likes import SIDE
from .matrices import LANES, invert, multiply, zeros
from .patches import Floats, Indices

LIKES = LANES
_THRESHOLD = 2.7
_FLAT = 0.1  # of the ridge: a group that varies less is all noise
_STEEP = 1e5  # of the ridge: one that varies more is beyond single precision, and gains nothing


class Patterns(NamedTuple):
    """What the kernels need for patches of one size."""

    side: int
    cosines: Floats  # one pattern a row
    forward: Floats  # one a column
    inside: Floats  # 1 for each pixel of a patch, and 0 for the filling
    window: Floats  # (side, SIDE): the weight of each pixel
    identity: Floats


@kernel
def threshold(
    likes: Indices,
    width: int,
    noisy: Floats,
    sums: Floats,
    weights: Floats,
    haar: Floats,
    back: Floats,
    patterns: Patterns,
) -> None:
    """Drops the weak patterns of each group, and adds its patches to `sums` with their weights."""
    count = likes.shape[1]
    group, spare = zeros(len(haar), SIDE**2), zeros(len(haar), SIDE**2)
    values, trust = group.reshape(-1), np.empty(count, np.float32)
    for corners in likes:
        _gather(noisy, width, corners, SIDE, group)
        multiply(haar, group, count, spare)
        multiply(spare, patterns.forward, SIDE**2, group)
        level, kept = values[0], np.int32(1)
        values[0] = 0
        for i in range(len(values)):
            is_kept = abs(values[i]) > np.float32(_THRESHOLD)
            values[i] = values[i] if is_kept else np.float32(0)
            kept = np.int32(kept + np.int32(is_kept))
        values[0] = level
        multiply(group, patterns.cosines, SIDE**2, spare)
        multiply(back, spare, count, group)
        trust[:] = 1 / kept
        _scatter(group, trust, patterns.window, width, corners, sums, weights)


@kernel
def regress(
    likes: Indices,
    width: int,
    noisy: Floats,
    guide: Floats,
    sums: Floats,
    weights: Floats,
    ridge: float,
    mixes_pixels: bool,
    patterns: Patterns,
) -> None:
    """Likewise, but keeps of each group what varies in the guide's by more than `ridge`."""
    count, side, size = likes.shape[1], patterns.side, len(patterns.inside)
    group, model, result = zeros(count, size), zeros(count, size), zeros(count, size)
    gram, mix, spare = zeros(LANES, LANES), zeros(LANES, LANES), zeros(LANES, LANES)
    turned, means, strengths = zeros(size, LANES), zeros(4, size), zeros(4, size)
    trust, identity, pixels = np.empty(count, np.float32), patterns.identity, side**2
    by_pixels = mixes_pixels and size == LANES
    for corners in likes:
        _gather(noisy, width, corners, side, group)
        _gather(guide, width, corners, side, model)
        _centre(group, patterns.inside, means[0])
        spread = _centre(model, patterns.inside, means[1])
        left = _filter_mean(means, strengths, patterns.forward, patterns.cosines, pixels, count)
        trust[:] = count if count > 1 else 1 / left
        if spread < _FLAT * ridge:
            result[:] = 0
        elif spread > _STEEP * ridge:
            trust[:] = 1
            multiply(identity, model, count, result)
        else:
            if by_pixels:
                multiply(model.T[: (pixels + 3) // 4 * 4], model, count, gram)
            else:
                for j in range(pixels):
                    for i in range(LANES):
                        turned[j, i] = model[i, j]
                multiply(model, turned, pixels, gram)
            rank = pixels if by_pixels else count
            invert(gram, rank, ridge, identity)
            for i in range(rank):
                row = load(identity, i * LANES, LANES) - load(gram, i * LANES, LANES) * ridge
                store(mix, i * LANES, row)
                trust[i] = 1 / (np.float32(1 / count) + total(row * row))
            if by_pixels:
                multiply(group, mix, pixels, result)
                passed = np.float32(0)
                for i in range(rank):
                    passed += 1 / trust[i]
                trust[:] = count / passed
            elif mixes_pixels:
                multiply(group, turned, pixels, spare)
                multiply(spare, gram, count, mix)
                multiply(mix, model, count, result)
            else:
                multiply(mix, group, count, result)
        for start in range(0, size, LANES):
            mean = load(means, start, LANES)
            for at in range(start, count * size, size):
                store(result, at, load(result, at, LANES) + mean)
        _scatter(result, trust, patterns.window, width, corners, sums, weights)


@kernel
def _filter_mean(
    means: Floats, strengths: Floats, forward: Floats, cosines: Floats, pixels: int, count: int
) -> np.float32:
    """Wiener's filter on the first row, after the second. Gives the noise that is left."""
    multiply(means, forward, pixels, strengths)
    level, left = strengths[0, 0], np.float32(0)
    noise = (2 if count > 1 else 1) / count  # likes overlap
    for start in range(0, strengths.shape[1], LANES):
        model = load(strengths, strengths.shape[1] + start, LANES)
        gain = model * model / (model * model + noise)
        store(strengths, start, load(strengths, start, LANES) * gain)
        left += total(gain * gain)
    strengths[0, 0] = level
    multiply(strengths, cosines, pixels, means)
    return max(left, np.float32(1))


@kernel
def _centre(group: Floats, inside: Floats, mean: Floats) -> np.float32:
    """Takes the mean patch out, and gives the sum of the squares that remain."""
    count, size = group.shape
    spread = np.float32(0)
    for start in range(0, size, LANES):
        sums, counted = load(group, start, LANES), load(inside, start, LANES)
        for i in range(1, count):
            sums = sums + load(group, i * size + start, LANES)
        centre, squares = sums * (1 / count), counted * 0.0
        store(mean, start, centre)
        for i in range(count):
            rest = (load(group, i * size + start, LANES) - centre) * counted
            store(group, i * size + start, rest)
            squares = squares + rest * rest
        spread += total(squares)
    return spread


@kernel
def _gather(pixels: Floats, width: int, corners: Indices, side: int, group: Floats) -> None:
    """Each row of a small patch overwrites what the last one had too much."""
    for row in range(side):
        for i in range(len(corners)):
            line = load(pixels, corners[i] + row * width, SIDE)
            store(group, i * group.shape[1] + row * side, line)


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
    side = len(window)
    for i in range(len(corners)):
        weight, corner = trust[i], corners[i]
        weights[np.uint64(corner)] += weight
        for row in range(side):
            line = load(group, i * group.shape[1] + row * side, SIDE) * weight
            at = corner + row * width
            store(sums, at, load(sums, at, SIDE) + line * load(window, row * SIDE, SIDE))
