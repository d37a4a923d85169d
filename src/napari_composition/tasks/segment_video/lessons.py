"""What strokes or an accepted mask correct on one frame."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...compose.codebook import nearest
from ...segmentation.cues import weighted
from ...segmentation.evidence import SoupEvidence
from ...segmentation.hierarchy import MergeRule
from ...segmentation.soup import Segments
from ...segmentation.superpixels import Superpixels
from .weights import WEIGHTS

TOLERANCE = 0.05  # the squared distance of features at which a match is no longer certain
_UNMARKED, _MARKED, _HELD = -2.0, 8.0, 12.0  # in log odds
_RIVAL = 0.25  # of an object's area; less beside it is a speck, and no other object


@dataclass(frozen=True)
class Lesson:
    """For each superpixel, 1 is added, -1 is removed, and 0 was right or is not known."""

    marks: NDArray[np.float32]  # what the user says, right or wrong before
    changes: NDArray[np.float32]
    objects: NDArray[np.float32]  # the changes that are whole objects
    error: float  # 1 less the Jaccard index of what was found, if the whole frame is marked

    @classmethod
    def of(
        cls, superpixels: Superpixels, features: NDArray, found: NDArray, signs: NDArray
    ) -> Self:
        """`signs` is a picture with 1 for object, -1 for background and 0 for unknown."""
        features = features.astype(np.float32)
        inside, outside = (_crossed(superpixels, signs, kind) for kind in (1, -1))
        marks = inside.astype(np.float32) - outside
        inside, outside, areas = marks > 0, marks < 0, superpixels.areas
        objects = _new_objects(superpixels, features, found, inside, outside).astype(np.float32)
        objects -= _struck_objects(superpixels, found, inside, outside)
        changes = np.where(marks, marks, objects)
        changes[changes == np.where(found, 1, -1)] = 0
        if marks.any():  # a stroke also stands for what looks just the same
            matches, errors = nearest(features, features[marks != 0])
            is_same = (errors < TOLERANCE) & (found == found[marks != 0][matches])
            changes = np.where(is_same & (changes == 0), changes[marks != 0][matches], changes)
        error = areas @ np.abs(changes) / (areas @ (found | inside) + 1e-9)
        return cls(marks, changes, objects, float(error) * (np.mean(signs != 0) > 0.5))


def _crossed(superpixels: Superpixels, signs: NDArray, kind: int) -> NDArray[np.bool_]:
    """A stroke that only grazes a superpixel says nothing of the rest of it."""
    shares = superpixels.pool(signs == kind)
    parts = _parts(superpixels, shares > 0)
    most = np.zeros(parts.max() + 1, np.float32)
    np.maximum.at(most, parts, shares)
    return shares > most[parts] / 2


def _struck_objects(
    superpixels: Superpixels, found: NDArray, inside: NDArray, outside: NDArray
) -> NDArray[np.bool_]:
    """Those with a background stroke through their middle.

    The only object stays unless most of it is struck, since the stroke may be meant for its shadow.
    """
    parts, areas = _parts(superpixels, found), superpixels.areas
    picture = found.take(superpixels.labels).view(np.uint8)
    depths = superpixels.pool(cv2.distanceTransform(picture, cv2.DIST_L2, 3))
    struck = np.zeros_like(found)
    for part in np.setdiff1d(parts[found & outside], parts[inside]):
        own = parts == part
        has_rival = inside.any() or areas @ (found & ~own) > _RIVAL * (areas @ own)
        is_central = depths[own & outside].max() > 0.7 * depths[own].max()
        if (has_rival and is_central) or areas @ (own & outside) > areas @ own / 2:
            struck |= own
    return struck


def _new_objects(
    superpixels: Superpixels, features: NDArray, found: NDArray, inside: NDArray, outside: NDArray
) -> NDArray[np.bool_]:
    """Segments of a small soup complete the object strokes that lie apart from what is found."""
    kept, diffusion = found & ~outside, superpixels.diffusion()
    parts, new = _parts(superpixels, inside), np.zeros_like(found)
    apart = np.setdiff1d(parts[inside], parts[diffusion @ (diffusion @ kept) > 0])
    if not len(apart):
        return new
    rules = [
        MergeRule(features, 0.02, 0.4),
        MergeRule(features, 0, 0.25),
        MergeRule(features[:, :4], 0.04, 0.5),
    ]
    segments, barred = Segments.of(superpixels, rules), outside | found
    scores = weighted(WEIGHTS.objectness, segments.cues)
    scores -= _HELD * segments.means(barred, superpixels.areas)
    for part in apart:
        own = parts == part
        held = _HELD * segments.sums(own / own.sum())
        odds = _UNMARKED + _MARKED * own
        evidence = SoupEvidence(superpixels, segments, odds, scores + held, WEIGHTS.blend)
        pieces = _parts(superpixels, own | ((evidence.log_odds() > 0) & ~barred))
        new |= pieces == pieces[own][0]
    return new


def _parts(superpixels: Superpixels, chosen: NDArray) -> NDArray[np.int32]:
    """One number for chosen superpixels that hang together, and its own for each other one."""
    pairs = superpixels.pairs[chosen[superpixels.pairs].all(1)]
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(superpixels),) * 2)
    return connected_components(graph, directed=False)[1]
