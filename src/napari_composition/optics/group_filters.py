"""The kernels that filter groups of patches. Images are flat, and a group has a patch a row."""

import numpy as np

from ..common.threads import inlined, kernel
from .likes import SIDE
from .patches import Floats, Indices

LIKES = 32
_PIXELS = SIDE**2
_THRESHOLD = 2.7
_FLAT = 0.1  # of the ridge: a group that varies less is all noise
_STEEP = 1e5  # of the ridge: one that varies more is beyond single precision, and gains nothing


@kernel
def threshold(
    likes: Indices,
    width: int,
    noisy: Floats,
    sums: Floats,
    weights: Floats,
    haar: Floats,
    cosines: Floats,
    window: Floats,
) -> None:
    """Drops the weak patterns of each group, and adds its patches to `sums` with their weights."""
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
def regress(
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
    """Likewise, but keeps of each group what varies in the guide's by more than `ridge`."""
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
