"""What is known about one image before the others vote, and the likelihood that follows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ...segmentation.soup import Segments
from ...segmentation.superpixels import Patches
from .spots import Spots
from .weights import Weights

_CLIP = 1e-3
_SPOT_VETO = 3.0


def log_odds_of(probability: NDArray) -> NDArray[np.floating]:
    return logit(np.clip(probability, _CLIP, 1 - _CLIP)).astype(np.float32)


@dataclass(frozen=True)
class LargeObjects:
    """Evidence for each patch, and for each segment of the soup."""

    patches: Patches
    segments: Segments
    for_patches: NDArray[np.floating]
    for_segments: NDArray[np.floating]
    best_segments: int
    weights: Weights

    def log_odds(self) -> NDArray[np.floating]:
        """Segments that agree with the patches' evidence score higher, and lend them outlines."""
        weights, areas = self.weights, self.segments.areas
        expected = expit(self.for_patches) * self.patches.areas
        shared = self.segments.sums(expected)
        scores = self.for_segments + weights.overlap * shared / (areas + expected.sum() - shared)
        soup = self.segments.likelihood(
            np.exp(scores - scores.max(initial=-1e9)), self.best_segments
        )
        return weights.evidence * self.for_patches + weights.soup * soup + weights.offset

    def picture(self, by_patch: NDArray, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self.patches.paint(by_patch, rgb.shape)

    def plus(self, cue: NDArray[np.floating], segment_weight: float = 1.0) -> Self:
        """With further log odds for each patch. A segment gains the mean of its patches'."""
        means = self.segments.sums(cue * self.patches.areas) / self.segments.areas
        return replace(
            self,
            for_patches=self.for_patches + cue,
            for_segments=self.for_segments + segment_weight * means,
        )

    def with_votes(self, votes: NDArray[np.floating], strength: float) -> Self:
        weights, turnout = self.weights, float(self.patches.areas @ votes)
        cue = weights.vote * (votes - turnout) + weights.turnout * (
            turnout - weights.neutral_turnout
        )
        return self.plus(strength * cue, weights.segment_vote / weights.vote)


@dataclass(frozen=True)
class SpotField:
    """Spots are finer than patches. Their contrast outlines them, and patches only weigh them."""

    patches: Patches
    spots: Spots
    contrast: NDArray[np.floating]  # log odds of each patch's share of spot pixels
    for_patches: NDArray[np.floating]

    def log_odds(self) -> NDArray[np.floating]:
        return self.contrast + self.for_patches

    def picture(self, by_patch: NDArray, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self.spots.log_odds(rgb) + self.patches.paint(by_patch - self.contrast, rgb.shape)

    def plus(
        self,
        cue: NDArray[np.floating],
    ) -> Self:
        """A cue can only tell against spots: those for which it is far below the usual."""
        mass = expit(self.contrast) * self.patches.areas
        shortfall = cue - mass @ cue / mass.sum() + _SPOT_VETO
        return replace(self, for_patches=self.for_patches + np.minimum(shortfall, 0))

    def with_votes(self, votes: NDArray[np.floating], strength: float) -> Self:
        return self.plus(strength * 2 * np.log(votes + 0.01))


Evidence = LargeObjects | SpotField
