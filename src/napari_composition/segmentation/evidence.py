"""Evidence for the superpixels and segments of one image, and the likelihood that follows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from .soup import Segments
from .superpixels import Superpixels

_CLIP = 1e-3


def log_odds_of(probability: NDArray) -> NDArray[np.floating]:
    return logit(np.clip(probability, _CLIP, 1 - _CLIP)).astype(np.float32)


@dataclass(frozen=True)
class BlendWeights:
    overlap: float  # in a segment's score, of its Jaccard index with the superpixels' evidence
    evidence: float  # in a superpixel's log odds, of its own evidence
    soup: float  # and of the scores of the segments over it
    offset: float


@dataclass(frozen=True)
class SoupEvidence:
    """Log odds for each superpixel, and a score for each segment of the soup."""

    superpixels: Superpixels
    segments: Segments
    for_superpixels: NDArray[np.floating]
    for_segments: NDArray[np.floating]
    weights: BlendWeights
    best_segments: int = 100

    def log_odds(self) -> NDArray[np.floating]:
        """Segments that agree with the superpixels score higher, and lend them their outlines."""
        weights = self.weights
        scores = self.for_segments + weights.overlap * self.overlaps()
        shares = np.exp(scores - scores.max(initial=-1e9))
        soup = self.segments.likelihood(shares, self.best_segments)
        return weights.evidence * self.for_superpixels + weights.soup * soup + weights.offset

    def overlaps(self) -> NDArray[np.floating]:
        expected = expit(self.for_superpixels) * self.superpixels.areas
        shared = self.segments.sums(expected)
        return shared / (self.segments.areas + expected.sum() - shared)

    def picture(self, by_superpixel: NDArray, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self.superpixels.paint(by_superpixel, rgb.shape)

    def plus(self, cue: NDArray[np.floating], segment_weight: float = 1.0) -> Self:
        """With further log odds for each superpixel. A segment gains their mean over it."""
        means = self.segments.means(cue, self.superpixels.areas)
        return replace(
            self,
            for_superpixels=self.for_superpixels + cue,
            for_segments=self.for_segments + segment_weight * means,
        )
