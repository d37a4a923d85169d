"""The eight ways in which a picture can be stored, as EXIF numbers them."""

import numpy as np
from numpy.typing import NDArray

TAG = 274
# The axes to flip, after rows and columns have changed places in 5 to 8.
_FLIPS = {2: (1,), 3: (0, 1), 4: (0,), 5: (), 6: (1,), 7: (0, 1), 8: (0,)}


def of_display_matrix(matrix: NDArray) -> int:
    """The nearest orientation to a video's matrix, which shows (x, y) at (ax + cy, bx + dy)."""
    a, b, _, c, d = matrix[:5].tolist()
    is_swapped = abs(b) > abs(a)
    flips = tuple(axis for axis, step in enumerate((b, c) if is_swapped else (d, a)) if step < 0)
    return next(n for n in range(1, 9) if (n > 4, _FLIPS.get(n, ())) == (is_swapped, flips))


def of_tag(value: object) -> int:
    return int(value) if isinstance(value, int) and value in _FLIPS else 1


def upright(pixels: NDArray, orientation: int, rows: int = 0) -> NDArray:
    """Pixels that a file stores in that orientation. `rows` is the axis of their rows."""
    pixels = pixels.swapaxes(rows, rows + 1) if orientation > 4 else pixels
    flipped = np.flip(pixels, tuple(rows + axis for axis in _FLIPS.get(orientation, ())))
    return np.ascontiguousarray(flipped)


def as_stored(pixels: NDArray, orientation: int) -> NDArray:
    """Undoes `upright`. Only the quarter turns are not their own inverse."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))
