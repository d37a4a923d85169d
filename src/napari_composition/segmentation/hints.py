"""Spreads the user's strokes: over their own image by the soup, and to others by matches."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.hints import Strokes
from .evidence import SoupEvidence
from .superpixels import Superpixels

# In log odds. They are large, since strokes must overrule all other evidence.
_UNDER_STROKE, _MARKED, _UNMARKED, _HELD = 8.0, 2.0, -4.0, 12.0
_CORRECTION, _LABEL = 4.5, 2.0


def with_strokes(evidence: SoupEvidence, strokes: Strokes) -> SoupEvidence:
    """Marked objects stay and unmarked ones go. Segments should hold the object strokes alone."""
    superpixels, segments = evidence.superpixels, evidence.segments
    signs = strokes.signs(superpixels.labels.shape)
    inside, outside = (superpixels.pool(signs == kind) * superpixels.areas for kind in (1, -1))
    held = segments.sums(inside / (inside.sum() + 1e-9) - outside / (outside.sum() + 1e-9))
    log_odds = evidence.for_superpixels.copy()
    if inside.any():
        found = (evidence.log_odds() > 0)[superpixels.labels]
        parts = cv2.connectedComponents(found.view(np.uint8))[1]
        marked, rejected = (np.isin(parts, parts[found & (signs == kind)]) for kind in (1, -1))
        np.maximum(
            log_odds, _MARKED, out=log_odds, where=superpixels.pool(marked & ~rejected) > 0.5
        )
        unmarked = superpixels.pool(found & ~marked) > 0.5
        log_odds[unmarked] = _UNMARKED
        held -= 2 * segments.means(unmarked, superpixels.areas)
    return replace(
        evidence,
        for_superpixels=log_odds + _UNDER_STROKE * np.sign(inside - outside),
        for_segments=evidence.for_segments + _HELD * held,
    )


@dataclass(frozen=True)
class HintedImage:
    """What an image with strokes teaches the others, as -1, 0 or 1 for each of its superpixels."""

    labels: NDArray[np.float32]  # background or object
    correction: NDArray[np.float32]  # where the strokes changed that

    @classmethod
    def of(
        cls, superpixels: Superpixels, strokes: Strokes, before: NDArray, after: NDArray
    ) -> "HintedImage":
        """From its log odds without the strokes, and with them."""
        signs = np.sign(superpixels.pool(strokes.signs(superpixels.labels.shape)))
        labels = np.where(signs == 0, np.sign(after), signs)
        return cls(labels, (labels - np.sign(before)) / 2)

    def transfer(self, matches: NDArray, certainty: NDArray) -> NDArray[np.float32]:
        """Log odds for the superpixels of another image, given the ones here that they match.

        Every match passes on what the strokes corrected, so strokes that only confirm do no harm.
        A certain match also passes on the label itself.
        """
        return _CORRECTION * self.correction[matches] + _LABEL * certainty * self.labels[matches]
