"""Bring labels from the working grid to an image's own resolution, with smooth outlines."""

import numpy as np
from scipy import ndimage

from ....common.threads import kernel
from . import filters

SNAP = 0.3  # how far the image's own edge may move an outline, in pixels of the grid


def enlarge(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The labels at the shape of `values`, whose edges pull the outlines to them."""
    zoom = np.divide(values.shape, labels.shape)
    values = filters.blur(values, max(zoom.min() / 3, 0.5))
    flat = (1,) * (3 - labels.ndim)  # the kernel takes an image as a volume of one plane
    small, large = labels.reshape(flat + labels.shape), values.reshape(flat + values.shape)
    nodes, weights = zip(*map(_taps, small.shape, large.shape), strict=True)
    corners = [
        (number + 1, *(end for side in box for end in (side.start, side.stop)))
        for number, box in enumerate(ndimage.find_objects(small))
        if box is not None
    ]
    boxes = np.array(corners, int).reshape(-1, 7)
    ends = (boxes[:, 1:] + np.tile([-0.5, 0.5], 3)) * np.divide(large.shape, small.shape).repeat(2)
    boxes[:, 1:] = np.clip(np.round(ends), 0, np.repeat(large.shape, 2))
    return _enlarge(np.ascontiguousarray(small), large, boxes, nodes, weights).reshape(values.shape)


def _taps(small: int, large: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel along an axis, the nearest pixels of the grid and their weights."""
    centres = (np.arange(large)[:, None] + 0.5) * small / large - 0.5
    nodes = np.round(centres) + ([0] if small == 1 else [-1, 0, 1])
    bells = np.exp(-2 * np.square(centres - nodes))
    return np.clip(nodes, 0, small - 1).astype(np.uint32), (bells / bells.sum(1)[:, None]).astype(
        "f4"
    )


@kernel
def _enlarge(
    labels: np.ndarray,
    values: np.ndarray,
    boxes: np.ndarray,
    nodes: tuple[np.ndarray, ...],
    weights: tuple[np.ndarray, ...],
) -> np.ndarray:
    enlarged, claims = np.zeros(values.shape, np.int32), np.zeros(values.shape, np.float32)
    line = np.empty(labels.shape[2], np.float32)
    for box in boxes:
        number, z0, z1, y0, y1, x0, x1 = box
        field = np.empty((z1 - z0, y1 - y0, x1 - x0), np.float32)  # positive inside the object
        count = value_sum = value_squares = claim_sum = claim_squares = products = 0.0
        for z in range(z0, z1):
            for y in range(y0, y1 if x1 > x0 else y0):
                for node in range(nodes[2][x0, 0], nodes[2][x1 - 1, -1] + 1):
                    share = np.float32(0)
                    for i in range(nodes[0].shape[1]):
                        for j in range(nodes[1].shape[1]):
                            if labels[nodes[0][z, i], nodes[1][y, j], node] == number:
                                share += weights[0][z, i] * weights[1][y, j]
                    line[node] = share
                for x in range(x0, x1):
                    claim = -0.47  # not a half, as smoothing shrinks what is convex
                    for k in range(nodes[2].shape[1]):
                        claim += line[nodes[2][x, k]] * weights[2][x, k]
                    field[z - z0, y - y0, x - x0] = claim
                    if abs(claim) < 0.4:
                        value = float(values[z, y, x])
                        count, products = count + 1, products + value * claim
                        value_sum, value_squares = value_sum + value, value_squares + value * value
                        claim_sum, claim_squares = claim_sum + claim, claim_squares + claim * claim
        # The values near the outline pull on it as far as they agree with it, in either polarity.
        level, pull = value_sum / max(count, 1), 0.0
        spread, sway = (
            value_squares - level * value_sum,
            claim_squares - claim_sum**2 / max(count, 1),
        )
        if spread > 1e-9 * value_squares and sway > 0:
            pull = SNAP * (products - level * claim_sum) / spread * np.sqrt(count / sway)
        for z in range(z0, z1):
            for y in range(y0, y1):
                for x in range(x0, x1):
                    claim = field[z - z0, y - y0, x - x0]
                    if abs(claim) < 0.4:
                        claim += min(max(pull * (values[z, y, x] - level), -SNAP), SNAP)
                    if claim > claims[z, y, x]:
                        claims[z, y, x], enlarged[z, y, x] = claim, number
    return enlarged
