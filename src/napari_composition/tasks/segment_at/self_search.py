"""Composes an image, or a window of it, from itself. This does not depend on the point."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...compose.consensus import vote_matrix
from ...compose.gain import log_cost
from ...compose.regions import find_field
from ...descriptors.pyramid import Pyramid
from ...execution.job import Job
from ...segmentation.scene import SceneGraph, analyse
from ...segmentation.settings import Soup
from .settings import SelfSearch
from .weights import WEIGHTS, SegmentAtWeights

_SAMPLES = 6  # few tries in each, so that the searches find different matches
_SHARPNESS, _SIZE_POWER = (
    3.0,
    0.5,
)  # a match's share falls with its error, and rises with its region


@dataclass(frozen=True)
class SelfComposition:
    scene: SceneGraph
    sources: sparse.csr_array  # each row sums to 1: the superpixels that one is composed from
    weights: SegmentAtWeights

    def log_odds(self, inside: NDArray) -> NDArray:
        """That each superpixel is composed from the inside, not the outside, beyond chance."""
        share, area = self.sources @ inside, self.scene.superpixels.areas @ inside
        return np.log((share + 0.05) / (1.05 - share)) - np.log((area + 0.05) / (1.05 - area)) / 2


def compose(
    job: Job, settings: SelfSearch, rgb: NDArray, pyramids: Sequence[Pyramid]
) -> SelfComposition:
    weights = WEIGHTS[pyramids[0].family]
    [scene] = analyse(job, Soup(), [rgb], pyramids, weights.scene)
    superpixels = scene.superpixels

    def search(number: int) -> tuple[NDArray, NDArray]:
        one = find_field(pyramids, 0, 0, 0, job.rng(number), samples=_SAMPLES)
        scores = _SIZE_POWER * np.log(one.region_sizes()) - _SHARPNESS * log_cost(one.errors)
        matches = one.fetch(superpixels.labels[None], superpixels.centres)
        return matches, scores[one.cells(superpixels.centres)]

    matches, scores = np.array(job.map(search, settings.searches, share=0)).swapaxes(0, 1)
    sources = vote_matrix(matches.astype(int), -scores, len(superpixels), 1, settings.searches)
    return SelfComposition(scene, sources, weights)
