"""Separable filters for any number of axes, through OpenCV, which is ten times SciPy's speed."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

# Filters a matrix along its rows (True) or its columns (False).
Pass = Callable[[np.ndarray, bool], np.ndarray]


def along(array: np.ndarray, axis: int, apply: Pass) -> np.ndarray:
    if axis == array.ndim - 1:
        rows = np.ascontiguousarray(array).reshape(-1, array.shape[-1])
        return apply(rows, True).reshape(*array.shape[:-1], -1)
    columns = np.ascontiguousarray(array.swapaxes(0, axis))
    filtered = apply(columns.reshape(len(columns), -1), False).reshape(-1, *columns.shape[1:])
    return np.ascontiguousarray(filtered.swapaxes(0, axis))


def every_axis(array: np.ndarray, apply: Pass, planar: bool = False) -> np.ndarray:
    """With `planar`, each plane of a volume is filtered alone."""
    for axis in range(array.ndim - 2 if planar else 0, array.ndim):
        array = along(array, axis, apply)
    return array


def correlation(taps: np.ndarray) -> Pass:
    return lambda matrix, rows: cv2.filter2D(
        matrix, -1, taps[None] if rows else taps[:, None], borderType=cv2.BORDER_REFLECT
    )


def gaussian(sigma: float) -> Pass:
    length = 2 * int(np.ceil(2.5 * sigma)) + 1
    return correlation(cv2.getGaussianKernel(length, sigma, cv2.CV_32F).ravel())


def blur(array: np.ndarray, sigma: float, planar: bool = False) -> np.ndarray:
    return every_axis(array, gaussian(sigma), planar)


def box_mean(array: np.ndarray, reach: int) -> np.ndarray:
    side = 2 * reach + 1
    return every_axis(
        array, lambda matrix, rows: cv2.blur(matrix, (side, 1) if rows else (1, side))
    )


def gradient(array: np.ndarray) -> np.ndarray:
    """Central differences, with the axis of the derivative first."""
    central = correlation(np.array([-0.5, 0, 0.5], np.float32))
    return np.stack([along(array, axis, central) for axis in range(array.ndim)])


def magnitude(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("i...,i...->...", vectors, vectors))


def dilate(array: np.ndarray, reach: int) -> np.ndarray:
    line = np.ones((1, 2 * reach + 1), np.uint8)
    return every_axis(array, lambda matrix, rows: cv2.dilate(matrix, line if rows else line.T))


def erode(array: np.ndarray, reach: int) -> np.ndarray:
    line = np.ones((1, 2 * reach + 1), np.uint8)
    return every_axis(array, lambda matrix, rows: cv2.erode(matrix, line if rows else line.T))


def resize(array: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Average where an axis shrinks, and interpolate where it grows."""
    for axis, length in enumerate(map(int, shape)):
        if length != array.shape[axis]:
            array = along(array, axis, _stretch(length, shrinks=length < array.shape[axis]))
    return array


def _stretch(length: int, shrinks: bool) -> Pass:
    how = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return lambda matrix, rows: cv2.resize(
        matrix, (length, len(matrix)) if rows else (matrix.shape[1], length), interpolation=how
    )


def nearest(array: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Resize labels or a mask."""
    for axis, length in enumerate(shape):
        index = (np.arange(length) + 0.5) * (array.shape[axis] / length)
        array = array.take(index.astype(np.intp), axis)
    return array


def sample(values: np.ndarray, count: int = 20_000) -> np.ndarray:
    """Evenly spread values, enough for a quantile. The golden ratio avoids following a column."""
    flat = values.reshape(-1)
    if flat.size <= count:
        return flat
    return flat[(np.arange(count) * 0.6180339887498949 % 1 * flat.size).astype(np.intp)]
