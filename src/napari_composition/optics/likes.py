"""For each patch, its likes: the most similar patches near it.

Noise makes a tree over the whole image find patches that share the noise, so this search is
exhaustive, within a window.
"""

import numpy as np

from ..common.threads import kernel
from .lanes import below, lesser, load, lowest_one, ones_in, store
from .patches import Floats, Indices, footprint

SIDE = 8
WINDOW, NARROW = 48, 32  # corners each way
LEAST_SIDE = WINDOW + SIDE - 1  # of a plane
_STRIP, RUN = 16, 64  # sums that are made at once, and that are compared at once
_SKEW = (
    3  # spare values after each row of sums, so that those of a column fall into different lanes
)
_NEARNESS = 1e-6  # the cost of each step from the window's middle, which only breaks ties


def find_likes(
    plane: Floats, corners: Indices, count: int, side: int, window: int
) -> tuple[Indices, Floats]:
    """The `count` likes of each patch and their mean squared differences, nearest first.

    Patches go by the flat indices of their corners. Each is its own first like. Of large patches,
    half of the pixels are compared, as on a chessboard, which does as well.
    """
    if min(plane.shape) < LEAST_SIDE:
        raise ValueError(f"The search needs a plane of {LEAST_SIDE} pixels each way.")
    compared = footprint(plane.shape, side)
    if side == SIDE:
        compared = compared[np.indices((side, side)).sum(0).ravel() % 2 == 0]
    steps = np.hypot(*(np.indices((window, window), np.float32) - window // 2))
    likes, squares = _find(plane, corners, count, side, compared, _NEARNESS * steps)
    return likes, squares.clip(0) / len(compared)


@kernel
def _find(
    plane: Floats, corners: Indices, count: int, side: int, compared: Indices, costs: Floats
) -> tuple[Indices, Floats]:
    (height, width), window, stride = plane.shape, len(costs), len(costs) + _SKEW
    found = np.empty((len(corners), count), np.int64)
    best = np.empty((len(corners), count), np.float32)
    squares = np.empty((window * stride // RUN + 1) * RUN, np.float32)
    squares[:] = np.inf
    values, places = np.empty(len(squares) + RUN, np.float32), np.empty(len(squares), np.int64)
    pixels = plane.reshape(-1)
    for i in range(len(corners)):
        row, column = corners[i] // width, corners[i] % width
        top = min(max(row - window // 2, 0), height - window - side + 1)
        left = min(max(column - window // 2, 0), width - window - side + 1)
        _compare(pixels, width, corners[i], top * width + left, compared, costs, squares)
        squares[(row - top) * stride + column - left] = -1
        choose_least(squares, values, places, found[i])
        for rank in range(count):
            at = found[i, rank]
            best[i, rank] = squares[at]
            found[i, rank] = (top + at // stride) * width + left + at % stride
    return found, best


@kernel
def _compare(
    pixels: Floats,
    width: int,
    corner: int,
    start: int,
    compared: Indices,
    costs: Floats,
    squares: Floats,
) -> None:
    """Four rows of the window at a time, since each sum has to wait for its last addition."""
    window, stride = len(costs), len(costs) + _SKEW
    for down in range(0, window, 4):
        for across in range(0, window, _STRIP):
            at = down * window + across
            a, b = load(costs, at, _STRIP), load(costs, at + window, _STRIP)
            c, d = load(costs, at + 2 * window, _STRIP), load(costs, at + 3 * window, _STRIP)
            for offset in compared:
                own, at = pixels[np.uint64(corner + offset)], start + down * width + across + offset
                e, f = load(pixels, at, _STRIP) - own, load(pixels, at + width, _STRIP) - own
                g = load(pixels, at + 2 * width, _STRIP) - own
                h = load(pixels, at + 3 * width, _STRIP) - own
                a, b, c, d = a + e * e, b + f * f, c + g * g, d + h * h
            at = down * stride + across
            store(squares, at, a)
            store(squares, at + stride, b)
            store(squares, at + 2 * stride, c)
            store(squares, at + 3 * stride, d)


@kernel
def choose_least(squares: Floats, values: Floats, places: Indices, chosen: Indices) -> None:
    """Fills `chosen` with the places of the least squares, in order. Counting beats sorting."""
    # Each lane has a least value, so as many values lie within a bound as lanes do, or more.
    least = load(squares, 0, RUN)
    for at in range(RUN, len(squares), RUN):
        least = lesser(load(squares, at, RUN), least)
    store(values, 0, least)
    bound, taken = np.float32(0), 0
    for i in range(RUN):
        is_within = ones_in(below(least, values[i])) < len(chosen)
        bound = max(bound, values[i] if is_within else np.float32(0))
    for at in range(0, len(squares), RUN):
        bits = below(load(squares, at, RUN), bound * np.float32(1.000001) + np.float32(1e-30))
        while bits:
            place = np.uint64(at + lowest_one(bits))
            places[np.uint64(taken)], values[np.uint64(taken)] = place, squares[place]
            bits, taken = bits & (bits - 1), taken + 1
    store(values, taken, least * 0.0 + np.inf)
    chosen[:] = -1
    for i in range(taken):
        rank = 0
        for at in range(0, taken, RUN):
            rank += ones_in(below(load(values, at, RUN), values[i]))
        while rank < len(chosen) and chosen[rank] >= 0:  # a tie
            rank += 1
        if rank < len(chosen):
            chosen[rank] = places[i]
    for rank in range(len(chosen)):  # only where the squares overflow
        chosen[rank] = max(chosen[rank], 0)
