"""What one image alone says about where its object is."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from .superpixels import Superpixels

_PROBES = 256  # superpixels that stand for the image, so that time is linear in its size
_LIKENESS_WIDTH = 0.5


def enclosure(superpixels: Superpixels) -> NDArray[np.float32]:
    """From 0 to 1: how much contrast must be crossed to reach each superpixel from the frame."""
    distances = geodesic(superpixels)
    return np.sqrt(distances / max(distances.max(), 1e-6))


def geodesic(superpixels: Superpixels, contrasts: NDArray | None = None) -> NDArray[np.float32]:
    """The least contrast on a path from the frame. Steps as faint as noise are nearly free.

    `contrasts`, one for each pair of superpixels, replace those of colour.
    """
    contrasts = superpixels.contrasts() if contrasts is None else contrasts
    costs = np.maximum(contrasts - np.percentile(contrasts, 30), 0) + 0.05
    graph = sparse.csr_array((costs, tuple(superpixels.pairs.T)), (len(superpixels),) * 2)
    sources = np.flatnonzero(superpixels.frame.any(1))
    return csgraph.dijkstra(graph, False, sources, min_only=True).astype(np.float32)


def radius(superpixels: Superpixels) -> NDArray[np.float32]:
    """Each superpixel's distance from the centre, where the middle of each side is at 1."""
    return np.hypot(*(2 * superpixels.centres[:, 1:] - 1).T)


def centrality(superpixels: Superpixels, features: NDArray) -> NDArray[np.float32]:
    """How near the centre the superpixels lie that look like each superpixel. At most 0."""
    probes = np.linspace(0, len(superpixels) - 1, _PROBES).astype(np.intp)
    lengths = np.square(features).sum(1)
    # One product gives the squared distances, and spares three passes over a large table.
    ones = np.ones_like(lengths)
    others = np.column_stack([2 * features, -ones, -lengths])[probes] / np.float32(_LIKENESS_WIDTH)
    likeness = np.column_stack([features, lengths, ones]) @ others.T
    np.exp(likeness, out=likeness)
    spread, weights = np.square(radius(superpixels)), superpixels.areas[probes]
    own = superpixels.areas * _PROBES / len(superpixels)
    return -np.sqrt(
        (likeness @ (weights * spread[probes]) + own * spread) / (likeness @ weights + own)
    )


def clutter(superpixels: Superpixels, edges: NDArray) -> NDArray[np.float32]:
    """How busy the surroundings are. Busy backgrounds inflate the other cues."""
    coarse = cv2.resize(edges, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return np.log1p(superpixels.pool(cv2.GaussianBlur(coarse, (0, 0), 2)))
