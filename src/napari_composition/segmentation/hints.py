"""Spreads the user's strokes over their own image, by the soup."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.hints import Strokes
from .evidence import SoupEvidence
from .superpixels import Superpixels

_UNDER_STROKE, _STRUCK, _HELD, _CERTAIN = 8.0, -4.0, 5.0, 20.0  # in log odds
_CORE = 0.8  # of a part's greatest depth


def obeyed(evidence: SoupEvidence, before: NDArray, strokes: Strokes, growth: float) -> NDArray:
    """The log odds `before`, changed only around the strokes, and only as each stroke says.

    Superpixels count as object where their log odds and `growth` add up to more than 0.
    """
    superpixels, segments = evidence.superpixels, evidence.segments
    signs = strokes.signs(superpixels.labels.shape)
    inside, outside = (superpixels.pool(signs == kind) * superpixels.areas for kind in (1, -1))
    marks = np.sign(inside - outside)
    struck = superpixels.pool(_struck((before + growth > 0)[superpixels.labels], signs)) > 0.5
    rejection = segments.sums(outside / (outside.sum() + 1e-9))
    rejection += 3 * segments.means(struck, superpixels.areas)
    less = replace(
        evidence,
        for_superpixels=np.where(struck, _STRUCK, evidence.for_superpixels)
        - _UNDER_STROKE * (marks < 0),
        for_segments=evidence.for_segments - _HELD * rejection,
    )
    more = replace(
        less,
        for_superpixels=less.for_superpixels + _UNDER_STROKE * (marks > 0),
        for_segments=less.for_segments + _HELD * segments.sums(inside / (inside.sum() + 1e-9)),
    )
    after = before
    for sign, proposal in ((-1, less), (1, more)):
        log_odds = proposal.log_odds() + _CERTAIN * marks
        flips = (sign * (log_odds + growth) > 0) & (sign * (after + growth) < 0)
        seeds = (marks == sign) | (struck & (sign < 0))
        after = np.where(_joined(superpixels, flips, seeds), log_odds, after)
    return (after + _UNDER_STROKE * marks).astype(np.float32)


def _struck(mask: NDArray[np.bool_], signs: NDArray) -> NDArray[np.bool_]:
    """The parts that go as a whole: a background stroke crosses their core, and something stays."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    depths = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    crossed, deepest = np.zeros((2, count), np.float32)
    np.maximum.at(crossed, parts[signs < 0], depths[signs < 0])
    np.maximum.at(deepest, parts.ravel(), depths.ravel())
    goes = crossed > _CORE * deepest
    goes[parts[signs > 0]] = False
    return goes[parts] & ((signs > 0).any() or not goes[1:].all())


def _joined(superpixels: Superpixels, chosen: NDArray, seeds: NDArray) -> NDArray[np.bool_]:
    """Those of the chosen superpixels that hang together with a seed."""
    picture = (chosen | seeds)[superpixels.labels]
    parts = cv2.connectedComponents(picture.view(np.uint8))[1]
    return chosen & (superpixels.pool(np.isin(parts, parts[seeds[superpixels.labels]])) > 0.5)
