"""What is known about an image, or a window of it, before any click."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...compose.gain import log_cost
from ...compose.regions import find_field
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import Copies
from ...execution.job import Job
from ...segmentation import scene
from ..cosegment.settings import Soup
from .settings import SelfSearch

_SAMPLES = 6  # few tries in each, so that the searches find different matches
_SHARPNESS, _SIZE_POWER = 3.0, 0.5


@dataclass(frozen=True)
class Study:
    settings: SelfSearch
    rgb: NDArray[np.uint8]  # the working copy
    scene: scene.Scene
    sources: sparse.csr_array  # each row sums to 1: the patches that one patch is composed from

    @classmethod
    def of(
        cls, job: Job, settings: SelfSearch, rgb: NDArray, pyramids: Sequence[Pyramid]
    ) -> "Study":
        found = scene.analyse(job, Soup(), Copies.of(job, lambda _: rgb, 1, share=0), pyramids)[0]
        patches = found.patches

        def search(number: int) -> tuple[NDArray, NDArray]:
            one = find_field(pyramids, 0, 0, 0, job.rng(number), samples=_SAMPLES)
            cells = one.cells(patches.centres)
            merit = _SIZE_POWER * np.log(one.region_sizes())
            merit -= _SHARPNESS * log_cost(one.errors)
            return one.fetch(patches.labels[None], patches.centres), merit[cells]

        matches, merits = np.array(job.map(search, settings.searches, share=0)).swapaxes(0, 1)
        shares = np.exp(merits - merits.max(0))
        rows = np.tile(np.arange(len(patches)), settings.searches)
        entries = (shares / shares.sum(0)).ravel(), (rows, matches.ravel().astype(int))
        return cls(settings, rgb, found, sparse.csr_array(entries, (len(patches),) * 2))

    def patch_at(self, place: NDArray) -> int:
        """`place` is (y, x), from 0 to 1."""
        labels = self.scene.patches.labels
        return int(labels[tuple((place * labels.shape).astype(int))])

    def composition(self, inside: NDArray) -> NDArray:
        """Log odds that each patch is composed from the inside, not the outside, beyond chance."""
        share, area = self.sources @ inside, self.scene.patches.areas @ inside
        return np.log((share + 0.05) / (1.05 - share)) - np.log((area + 0.05) / (1.05 - area)) / 2
