"""Cutting patches and windows out of an image, and averaging patches back into one."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel

Floats = NDArray[Any]  # float32, which the stubs of NumPy and OpenCV lose track of
Indices = NDArray[np.int64]


def grid(shape: tuple[int, ...], side: int, step: int = 1, offset: int = 0) -> Indices:
    """Flat indices of the top left corners of patches that cover the image, `step` apart."""
    rows, columns = (
        np.union1d(np.arange(offset, size - side, step), [0, size - side]) for size in shape[:2]
    )
    return (rows[:, None] * shape[1] + columns).ravel()


def footprint(shape: tuple[int, ...], side: int) -> Indices:
    """The flat offsets of a patch's pixels from its corner."""
    return (np.arange(side)[:, None] * shape[1] + np.arange(side)).ravel()


def cut(image: Floats, corners: Indices, side: int) -> tuple[Floats, Floats]:
    """The patches of a grey image less their means, one a row, and those means."""
    pixels = np.ascontiguousarray(image, np.float32).ravel()
    return _cut(pixels, corners, footprint(image.shape, side).astype(np.uint64))


def lengths(patches: Floats) -> Floats:
    """The Euclidean length of each row."""
    return np.sqrt(np.einsum("ij,ij->i", patches, patches))


def most_textured_window(image: Floats, side: int) -> tuple[slice, slice]:
    """The window of at most `side` pixels each way with the most edges in all directions."""
    step = 1 + min(image.shape) // 1024
    small = cv2.GaussianBlur(image, (0, 0), 2)[::step, ::step]
    height, width = (min(side // step, n) for n in small.shape)
    down, across = np.gradient(small)

    def total(values: Floats) -> NDArray:
        sums = cv2.integral(values)
        sums = sums[height:] - sums[:-height]
        return sums[:, width:] - sums[:, :-width]

    score = total(down * down) * total(across * across) - total(down * across) ** 2
    top, left = np.unravel_index(score.argmax(), score.shape)
    return slice(top * step, (top + height) * step), slice(left * step, (left + width) * step)


class PatchAverage:
    """A weighted average of overlapping patches."""

    def __init__(self, shape: tuple[int, ...], side: int) -> None:
        self._shape = shape
        self._offsets = footprint(shape, side).astype(np.uint64)
        self._sums = np.zeros((shape[0] * shape[1], 2), np.float32)

    def paste(self, corners: Indices, patches: Floats, means: Floats, weights: Floats) -> None:
        _paste(self._sums, corners, self._offsets, patches, means, weights)

    def average(self, fallback: Floats) -> Floats:
        """The image, with `fallback` wherever no patch lies."""
        total, weight = np.moveaxis(self._sums.reshape(*self._shape, 2), -1, 0)
        return np.divide(total, weight, out=fallback.copy(), where=weight > 0)


# Offsets are unsigned, which spares Numba its test for negative indices.
@kernel
def _cut(pixels: Floats, corners: Indices, offsets: NDArray[np.uint64]) -> tuple[Floats, Floats]:
    patches = np.empty((len(corners), len(offsets)), np.float32)
    means = np.empty(len(corners), np.float32)
    for i in range(len(corners)):
        corner, total = np.uint64(corners[i]), np.float32(0)
        for j in range(len(offsets)):
            patches[i, j] = pixels[corner + offsets[j]]
            total += patches[i, j]
        mean = means[i] = total / np.float32(len(offsets))
        for j in range(len(offsets)):
            patches[i, j] -= mean
    return patches, means


@kernel
def _paste(
    sums: Floats,
    corners: Indices,
    offsets: NDArray[np.uint64],
    patches: Floats,
    means: Floats,
    weights: Floats,
) -> None:
    for i in range(len(corners)):
        corner, mean, weight = np.uint64(corners[i]), means[i], weights[i]
        for j in range(len(offsets)):
            at = corner + offsets[j]
            sums[at, 0] += weight * (patches[i, j] + mean)
            sums[at, 1] += weight
