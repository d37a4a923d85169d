"""What one image alone says about where its object is."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from .superpixels import Patches

_PROBES = 256  # patches that stand for the image, so that time grows linearly with its size
_LIKENESS_WIDTH = 0.5


def enclosure(patches: Patches) -> NDArray[np.float32]:
    """From 0 to 1: how much contrast must be crossed to reach each patch from the frame."""
    distances = geodesic(patches, np.flatnonzero(patches.frame.any(1)))
    return np.sqrt(distances / max(distances.max(), 1e-6))


def geodesic(
    patches: Patches, sources: NDArray, contrasts: NDArray | None = None
) -> NDArray[np.float32]:
    """The least contrast on a path from any source. Steps as faint as noise are nearly free.

    `contrasts`, one for each pair of patches, replace those of colour.
    """
    contrasts = patches.contrasts() if contrasts is None else contrasts
    costs = np.maximum(contrasts - np.percentile(contrasts, 30), 0) + 0.05
    graph = sparse.csr_array((costs, tuple(patches.pairs.T)), (len(patches),) * 2)
    return csgraph.dijkstra(graph, False, sources, min_only=True).astype(np.float32)


def radius(patches: Patches) -> NDArray[np.float32]:
    """Each patch's distance from the centre, where the middle of each side is at 1."""
    return np.hypot(*(2 * patches.centres[:, 1:] - 1).T)


def centrality(patches: Patches, looks: NDArray) -> NDArray[np.float32]:
    """How near the centre the patches lie that look like each patch. At most 0."""
    probes = np.linspace(0, len(patches) - 1, _PROBES).astype(np.intp)
    lengths = np.square(looks).sum(1)
    distances = lengths[:, None] + lengths[probes] - 2 * looks @ looks[probes].T
    likeness = np.exp(distances / np.float32(-_LIKENESS_WIDTH))
    spread, weights = np.square(radius(patches)), patches.areas[probes]
    own = patches.areas * _PROBES / len(patches)
    return -np.sqrt(
        (likeness @ (weights * spread[probes]) + own * spread) / (likeness @ weights + own)
    )


def clutter(patches: Patches, edges: NDArray) -> NDArray[np.float32]:
    """How busy the surroundings are. Busy backgrounds inflate the other cues."""
    coarse = cv2.resize(edges, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return np.log1p(patches.pool(cv2.GaussianBlur(coarse, (0, 0), 2)))
