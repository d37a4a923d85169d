"""Windows of an image, and the levels of its pyramid that its source does not store."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .axes import Window
from .limits import MIN_SIDE

Shape = tuple[Any, ...]  # as NumPy types it, so that a plane's passes for a pair


def window_of(start: Sequence[int] | NDArray, stop: Sequence[int] | NDArray) -> Window:
    return tuple(slice(int(first), int(last)) for first, last in zip(start, stop, strict=True))


def ends_of(window: Window) -> NDArray[np.int64]:
    """Its start and its stop, as two rows."""
    return np.array([(side.start, side.stop) for side in window], np.int64).T


def blocks(shape: Shape, sides: Shape) -> list[Window]:
    """Windows of at most these sides, which cover the shape once."""
    spans = (
        [slice(start, min(start + side, length)) for start in range(0, length, side)]
        for length, side in zip(shape, sides, strict=True)
    )
    return list(product(*spans))


def with_halvings(stored: tuple[Shape, ...]) -> tuple[Shape, ...]:
    """Further levels each have half the rows and columns, rounded up. Depth is kept."""
    *depth, height, width = stored[-1]
    half = (height + 1) // 2, (width + 1) // 2
    return stored if min(half) < MIN_SIDE else with_halvings((*stored, (*depth, *half)))


def enlarged(window: Window, factor: int, shape: Shape) -> Window:
    """The part of a finer level, of this shape, that `block_means` reduces to the window."""
    *depth, rows, columns = window
    pairs = zip((rows, columns), shape[-2:], strict=True)
    return *depth, *(slice(at.start * factor, min(at.stop * factor, side)) for at, side in pairs)


def block_means(pixels: NDArray, factor: int, rows: int) -> NDArray:
    """The mean of each square, in the pixels' own dtype. `rows` is the axis of their rows."""
    means = pixels
    for axis in (rows, rows + 1):
        lines = np.moveaxis(means, axis, 0)
        sums = np.zeros_like(lines[::factor], np.result_type(pixels, np.float32))
        counts = np.zeros(len(sums), np.float32)
        for start in range(factor):  # the last square may be cut short
            part = lines[start::factor]
            sums[: len(part)] += part
            counts[: len(part)] += 1
        means = np.moveaxis((sums.T / counts).T, 0, axis)
    return (means if pixels.dtype.kind == "f" else np.rint(means)).astype(pixels.dtype)
