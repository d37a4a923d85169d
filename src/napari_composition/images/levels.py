"""The levels of an image's pyramid that its source does not store."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .axes import Window
from .limits import MIN_SIDE

Shape = tuple[Any, ...]  # as NumPy types it, so that a plane's passes for a pair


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
