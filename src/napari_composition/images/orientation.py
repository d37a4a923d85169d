"""The eight ways in which a picture can be stored, as EXIF numbers them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .stack import Stack

TAG = 274
# The axes to flip, after rows and columns have changed places in 5 to 8.
_FLIPS = {2: (1,), 3: (0, 1), 4: (0,), 5: (), 6: (1,), 7: (0, 1), 8: (0,)}


def of_display_matrix(matrix: NDArray) -> int:
    """The nearest orientation to a video's matrix, which shows (x, y) at (ax + cy, bx + dy)."""
    a, b, _, c, d = matrix[:5].tolist()
    is_swapped = abs(b) > abs(a)
    flips = tuple(axis for axis, step in enumerate((b, c) if is_swapped else (d, a)) if step < 0)
    return next(n for n in range(1, 9) if (n > 4, _FLIPS.get(n, ())) == (is_swapped, flips))


def turned_upright(stack: Stack, orientation: object) -> Stack:
    if not isinstance(orientation, int) or orientation not in _FLIPS:
        return stack
    shape, placement = list(stack.shape), stack.placement
    if orientation > 4:
        rows, columns = stack.axes.index("Y"), stack.axes.index("X")
        shape[rows], shape[columns] = shape[columns], shape[rows]
        placement = replace(placement, scale=placement.scale[::-1])

    def read(number: int) -> NDArray:
        pixels = stack.read(number)
        pixels = pixels.swapaxes(0, 1) if orientation > 4 else pixels
        return np.ascontiguousarray(np.flip(pixels, _FLIPS[orientation]))

    return replace(
        stack, shape=tuple(shape), read=read, placement=placement, orientation=int(orientation)
    )


def as_stored(pixels: NDArray, orientation: int) -> NDArray:
    """Upright pixels, turned back to how a file of that orientation holds them."""
    pixels = np.flip(pixels, _FLIPS.get(orientation, ()))
    return np.ascontiguousarray(pixels.swapaxes(0, 1) if orientation > 4 else pixels)
