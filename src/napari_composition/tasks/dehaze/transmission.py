"""A dense, edge-aware transmission map, from the pairs' ratios and each region's own bound."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.linalg import cg

from ...images.pixels import resize
from ...optics.patches import Floats
from .airlight import box, halved, least_transmission, sky
from .pairs import Pairs

CELL = 8
SMOOTHNESS, EDGE_COLOUR = 1.5, 0.15
PAIR_WEIGHT, PAIR_TOLERANCE = 0.1, 0.3
GUIDE_SIDE, GUIDE_NOISE = 25, 1e-4
LEAST_TRANSMISSION = 0.06
SKY = 0.7  # the sky hides nothing, so stretching it would only show noise and bands


def fit_transmission(image: Floats, airlight: NDArray, pairs: Pairs) -> Floats:
    """Coefficients (h, w, C + 1) that give the transmission from a pixel's colour."""
    shape = (max(2, image.shape[0] // CELL), max(2, image.shape[1] // CELL))
    bound = _bound(image, airlight)
    bound = resize(cv2.dilate(bound, np.ones((CELL, CELL))), shape, nearest=True)
    # The bound is only tight where something is dark. Pale objects are holes in it.
    bound = bound**0.25 * ndimage.grey_closing(bound, 9) ** 0.75
    likely = np.minimum(1.06 * bound**0.93, 1)  # few things are wholly black
    colours = np.atleast_3d(resize(image, shape))
    target = np.maximum(likely, SKY * resize(sky(image, airlight), shape))
    cells = np.exp(_smooth(np.log(target), 1 / target, colours, pairs))
    guide = halved(image)
    return _guided(guide, resize(cells.astype(np.float32), guide.shape))


def apply_transmission(coefficients: Floats, image: Floats, airlight: NDArray) -> Floats:
    """The map at the size of `image`, whose edges it follows."""
    transmission = resize(np.ascontiguousarray(coefficients[..., -1]), image.shape)
    for channel in range(image.shape[2]):
        slope = resize(np.ascontiguousarray(coefficients[..., channel]), image.shape)
        transmission += slope * image[..., channel]
    return np.maximum(transmission, least_transmission(image, airlight)).clip(LEAST_TRANSMISSION, 1)


def _bound(image: Floats, airlight: NDArray) -> Floats:
    """The least transmission that keeps each pixel between black and white."""
    whiter = ((image - airlight) / np.maximum(1 - airlight, 0.2)).max(2).astype(np.float32)
    return np.maximum(least_transmission(image, airlight), whiter).clip(0.03, 1)


def _smooth(target: Floats, weight: Floats, colours: Floats, pairs: Pairs) -> NDArray:
    """Least squares in log t: near `target`, level within one colour, and at the pairs' ratios."""
    index = np.arange(target.size).reshape(target.shape)
    down = np.column_stack([index[:-1].ravel(), index[1:].ravel()])
    across = np.column_stack([index[:, :-1].ravel(), index[:, 1:].ravel()])
    neighbours = np.vstack([down, across])
    change = np.diff(colours.reshape(target.size, -1)[neighbours], axis=1)[:, 0]
    alike = SMOOTHNESS * (0.02 + (1 + 3 * (change**2).mean(1) / EDGE_COLOUR**2) ** -2)
    partners = index[tuple(np.moveaxis((pairs.centres * target.shape).astype(int), -1, 0))]
    ends = np.vstack([neighbours, partners])
    steps = np.concatenate([np.zeros(len(neighbours)), np.log(pairs.ratio)])
    difference = sparse.csr_array(
        (np.tile([-1.0, 1.0], len(ends)), ends.ravel(), 2 * np.arange(len(ends) + 1)),
        (len(ends), target.size),
    )
    solution = target.ravel().astype(np.float64)
    for _ in range(2):  # pairs that disagree with the map so far are likely to be false
        surprise = (difference @ solution - steps)[len(neighbours) :] / PAIR_TOLERANCE
        trusted = (
            PAIR_WEIGHT * np.exp(-0.5 * surprise**2) * target.size / max(len(partners), target.size)
        )
        links = np.concatenate([alike, trusted])
        normal = difference.T @ (difference * links[:, None]) + sparse.diags_array(weight.ravel())
        known = (weight * target).ravel() + difference.T @ (links * steps)
        solution = cg(
            normal, known, solution, rtol=1e-3, M=sparse.diags_array(1 / normal.diagonal())
        )[0]
    return solution.reshape(target.shape)


def _guided(guide: Floats, values: Floats) -> Floats:
    """The guided filter's coefficients: in each neighbourhood, `values` as linear in colour."""
    channels = guide.shape[2]
    mean, level = box(guide, GUIDE_SIDE), box(values, GUIDE_SIDE)[..., None]
    rows = [
        box(guide * guide[..., [c]], GUIDE_SIDE) - mean * mean[..., [c]] for c in range(channels)
    ]
    spread = np.stack(rows, -1) + GUIDE_NOISE * np.eye(channels, dtype=np.float32)
    together = box(guide * values[..., None], GUIDE_SIDE) - mean * level
    slopes = np.linalg.solve(spread, together[..., None])[..., 0]
    return box(np.dstack([slopes, level - (slopes * mean).sum(2, keepdims=True)]), GUIDE_SIDE)
