"""The affinities of one image's shared regions, on its superpixels and segments (eq. 5)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...compose.affinity import Affinity
from ...compose.regions import NearestNeighbourField
from ...segmentation.scene import SceneGraph

_PEAK_PERCENTILE = 98
_ORDINARY_PEAK = 2.0  # what objects of one kind reach; only copies of one object go far higher
_CEILING, _COPY_SHARE, _SHORTFALL = 0.8, 0.82, 3.0


@dataclass(frozen=True)
class Recurrence:
    """Gains are measured from the image's mean."""

    gains: NDArray[np.float32]  # by superpixel
    densities: NDArray[np.float32]  # by segment
    peak: float

    @classmethod
    def of(
        cls, scene: SceneGraph, fields: list[NearestNeighbourField], affinity: Affinity
    ) -> "Recurrence":
        superpixels, segments = scene.superpixels, scene.segments
        by_level = {field.level: field for field in fields}
        under = {level: field.cells(superpixels.centres) for level, field in by_level.items()}
        starts = np.cumsum([0] + [field.regions.size for field in fields[:-1]])
        cells = np.stack([under[field.level] for field in fields]) + starts[:, None]
        regions = np.concatenate([field.regions for field in fields], None).take(cells)
        gains = np.concatenate(affinity.gains, None).take(cells)
        gains -= (gains @ superpixels.areas)[:, None]
        mean = scene.diffusion @ gains.mean(0)
        peak = float(np.percentile(mean, _PEAK_PERCENTILE))
        # Without a ceiling the core of a copy would be denser than the whole, and lose its rim.
        gains -= np.maximum(mean - max(_ORDINARY_PEAK, _CEILING * peak), 0)
        held = segments.held_sums(regions, gains * superpixels.areas)
        return cls(mean, held / (len(fields) * segments.areas), peak)

    def log_odds(self, weight: float, threshold: float) -> NDArray:
        """What falls far below the threshold loses more, lest its chance matches vote it in."""
        shortfall = min(2 * threshold, 1) * np.clip(threshold / 2 + 0.5 - self.gains, 0, 1)
        return weight * (self.gains - threshold) - _SHORTFALL * shortfall


def gain_threshold(usual_peak: float) -> float:
    """The gain that a superpixel must beat. Among true copies, a look-alike is not enough."""
    return max(usual_peak - _ORDINARY_PEAK, 0)


def holds_a_copy(peaks: NDArray, usual: float) -> NDArray[np.bool_]:
    """Which images surely hold the object, where the collection shows copies of one."""
    return (peaks > _COPY_SHARE * usual) & (gain_threshold(usual) > 0)
