"""From log odds to a mask: minimum cuts on superpixels, then on pixels from coarse to fine."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel
from ..images.pixels import shape_with_area
from .maxflow import min_cut
from .superpixels import Superpixels

FINEST_AREA = 2048**2  # larger masks are refined from a cut of this size
_SUPERPIXEL_AREA = 64


def cut_superpixels(
    superpixels: Superpixels, log_odds: NDArray, smoothness: float
) -> NDArray[np.bool_]:
    gains = log_odds * superpixels.areas * (superpixels.labels.size / _SUPERPIXEL_AREA)
    return min_cut(gains, superpixels.pairs, smoothness * superpixels.edge_weights())


def cut_pixels(
    lab: NDArray[np.float32], log_odds: NDArray, mask: NDArray, free: NDArray, smoothness: float
) -> NDArray[np.bool_]:
    """The best labels for the `free` pixels, where all others keep those of `mask`.

    Parting two of eight neighbours costs `smoothness`, and less where their colours differ.
    """
    count = np.count_nonzero(free)
    if not count:
        return mask
    numbers = np.where(mask, -2, -1).astype(np.int32)
    numbers[free] = np.arange(count)
    gains = log_odds[free].astype(np.float32)
    pairs, costs = np.empty((4 * count, 2), np.int32), np.empty(4 * count, np.float32)
    used = _connect(lab, numbers, 1 / (2 * _mean_square_step(lab)), smoothness, gains, pairs, costs)
    mask = mask.copy()
    mask[free] = min_cut(gains, pairs[:used], costs[:used])
    return mask


def band(mask: NDArray[np.bool_], radius: int) -> NDArray[np.bool_]:
    """The pixels within `radius` of the mask's outline."""
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, square) > 0


def pyramid_shapes(start: tuple[int, ...], full: tuple[int, int]) -> list[tuple[int, int]]:
    """The sizes to cut at: about `start` first, then at most three times finer at each step."""
    finest = full if full[0] * full[1] <= FINEST_AREA else shape_with_area(full, FINEST_AREA)
    shapes = [finest]
    while shapes[0][0] > 1.6 * start[0]:
        shapes.insert(
            0, shape_with_area(full, max(shapes[0][0] * shapes[0][1] / 9, start[0] * start[1]))
        )
    return shapes


def _mean_square_step(lab: NDArray) -> float:
    down, across = lab[1::4, ::4] - lab[:-1:4, ::4], lab[::4, 1::4] - lab[::4, :-1:4]
    return 1.5 * float(np.square(down).mean() + np.square(across).mean()) + 0.5


@kernel
def _connect(
    lab: NDArray,
    numbers: NDArray,
    sensitivity: float,
    smoothness: float,
    gains: NDArray,
    pairs: NDArray,
    costs: NDArray,
) -> int:
    """List the free pairs. A fixed neighbour (-1 outside, -2 inside) pulls on the gain instead."""
    height, width = numbers.shape
    used = 0
    for y in range(height):
        for x in range(width):
            node = numbers[y, x]
            if node < 0:
                continue
            for v in range(max(y - 1, 0), min(y + 2, height)):
                for u in range(max(x - 1, 0), min(x + 2, width)):
                    other = numbers[v, u]
                    if other >= node:
                        continue
                    step = 0.0
                    for k in range(3):
                        step += (lab[y, x, k] - lab[v, u, k]) ** 2
                    cost = smoothness * (0.05 + np.exp(-sensitivity * step))
                    cost *= 1.0 if v == y or u == x else 0.7071
                    if other >= 0:
                        pairs[used, 0], pairs[used, 1], costs[used] = node, other, cost
                        used += 1
                    else:
                        gains[node] += cost if other == -2 else -cost
    return used
