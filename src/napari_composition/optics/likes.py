"""For each patch, its likes: the most similar patches near it.

Noise makes a tree over the whole image find patches that share the noise, so this search is
exhaustive, within a window.
"""

import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel
from .patches import Floats, Indices

SIDE = 8
WINDOW = 48  # corners each way. One row of them fills whole vector registers
LEAST_SIDE = WINDOW + SIDE - 1  # of a plane
_HALVINGS = 24


def find_likes(
    plane: Floats, corners: Indices, count: int, *, is_noisy: bool
) -> tuple[Indices, Floats]:
    """The `count` likes of each patch and their mean squared differences, nearest first.

    Patches go by the flat indices of their corners. Each is its own first like. Unless the
    plane `is_noisy`, half of the pixels are compared, as on a chessboard, which does as well.
    """
    return _find(plane.reshape(-1), plane.shape[1], corners, count, 1 if is_noisy else 2)


@kernel
def _find(
    pixels: Floats, width: int, corners: Indices, count: int, step: int
) -> tuple[Indices, Floats]:
    found = np.empty((len(corners), count), np.int64)
    best = np.empty((len(corners), count), np.float32)
    squares, chosen = np.empty(WINDOW**2, np.float32), np.empty(WINDOW**2 + 1, np.int64)
    for i in range(len(corners)):
        row, column = corners[i] // width, corners[i] % width
        top = min(max(row - WINDOW // 2, 0), len(pixels) // width - LEAST_SIDE)
        left = min(max(column - WINDOW // 2, 0), width - LEAST_SIDE)
        _compare(pixels, width, corners[i], top * width + left, step, squares)
        squares[(row - top) * WINDOW + column - left] = -1
        _least(squares, count, chosen)
        for rank in range(count):
            at = chosen[rank]
            found[i, rank] = (top + at // WINDOW) * width + left + at % WINDOW
            best[i, rank] = max(squares[at], 0) / (SIDE**2 // step)
    return found, best


# Indices are unsigned, which spares Numba its test for negative ones, so that loops vectorise.
@kernel
def _compare(
    pixels: Floats, width: int, corner: int, start: int, step: int, squares: Floats
) -> None:
    squares[:] = 0
    for row in range(0, SIDE, step):
        partner = (-width if row % 2 else width) + 1  # the odd columns come from the paired row
        own, next_ = corner + row * width, corner + row * width + partner
        upper = pixels[own], pixels[own + 2], pixels[own + 4], pixels[own + 6]
        lower = pixels[next_], pixels[next_ + 2], pixels[next_ + 4], pixels[next_ + 6]
        for down in range(WINDOW):
            line = start + (down + row) * width
            for across in range(WINDOW):
                total = np.float32(0)
                for column in range(SIDE // 2):
                    at = line + across + 2 * column
                    above = pixels[np.uint64(at)] - upper[column]
                    below = pixels[np.uint64(at + partner)] - lower[column]
                    total += above * above + below * below
                squares[np.uint64(down * WINDOW + across)] += total


@kernel
def _least(values: Floats, count: int, chosen: NDArray[np.int64]) -> None:
    """Puts the places of the `count` least values first in `chosen`, in order."""
    # The bits of positive floats sort as integers do, and counting them vectorises.
    bits = values.view(np.int32)
    low, high = np.int32(0), np.int32(0x7FFFFFFF)
    for _ in range(_HALVINGS):
        middle, below = np.int32(low + (high - low) // 2), np.int32(0)
        for i in range(len(bits)):
            below = np.int32(below + np.int32(bits[i] <= middle))
        low, high = (low, middle) if below >= count else (middle, high)
        if count <= below <= count + 4:
            break
    taken = 0
    for i in range(len(bits)):
        chosen[np.uint64(taken)] = i
        taken += bits[i] <= high
    for i in range(1, taken):
        moved, place = chosen[i], min(i, count)
        while place and bits[np.uint64(chosen[place - 1])] > bits[np.uint64(moved)]:
            chosen[place] = chosen[place - 1]
            place -= 1
        chosen[place] = moved
