"""The affinities of one image's shared regions, read off on its patches and segments (eq. 5)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...compose.affinity import Affinity
from ...compose.regions import NearestNeighbourField
from ...segmentation.scene import Scene

_PEAK_PERCENTILE = 98
_ORDINARY_PEAK = 2.0  # what objects of one kind reach; only copies of one object go far higher
_CEILING, _COPY_SHARE, _SHORTFALL = 0.8, 0.82, 3.0


@dataclass(frozen=True)
class Recurrence:
    """Gains are measured from the image's mean."""

    gains: NDArray[np.float32]  # by patch
    densities: NDArray[np.float32]  # by segment
    peak: float

    @classmethod
    def of(
        cls, scene: Scene, visits: list[NearestNeighbourField], affinity: Affinity
    ) -> "Recurrence":
        patches, segments = scene.patches, scene.segments
        by_level = {visit.level: visit for visit in visits}
        under = {level: visit.cells(patches.centres) for level, visit in by_level.items()}
        starts = np.cumsum([0] + [visit.regions.size for visit in visits[:-1]])
        cells = np.stack([under[visit.level] for visit in visits]) + starts[:, None]
        regions = np.concatenate([visit.regions for visit in visits], None).take(cells)
        gains = np.concatenate(affinity.gains, None).take(cells)
        gains -= (gains @ patches.areas)[:, None]
        mean = scene.diffusion @ gains.mean(0)
        peak = float(np.percentile(mean, _PEAK_PERCENTILE))
        # Without a ceiling the core of a copy would be denser than the whole, and lose its rim.
        gains -= np.maximum(mean - max(_ORDINARY_PEAK, _CEILING * peak), 0)
        held = segments.held_sums(regions, gains * patches.areas)
        return cls(mean, held / (len(visits) * segments.areas), peak)


def bar(usual_peak: float) -> float:
    """The gain that a patch must beat. Among true copies, a mere look-alike is not enough."""
    return max(usual_peak - _ORDINARY_PEAK, 0)


def shortfall(gains: NDArray, least_gain: float) -> NDArray:
    """Log odds against what falls far below the bar. Its matches are guesses, yet they vote."""
    return _SHORTFALL * min(2 * least_gain, 1) * np.clip(least_gain / 2 + 0.5 - gains, 0, 1)


def holds_a_copy(peaks: NDArray, usual: float) -> NDArray[np.bool_]:
    """Which images surely hold the object, where the collection shows copies of one."""
    return (peaks > _COPY_SHARE * usual) & (bar(usual) > 0)
