"""The transmission of each region, from one least-squares problem, and the map that follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import cg

from ...images.pixels import resize
from ...optics.patches import Floats
from .cues import halved, least_transmission, local_mean
from .regions import Regions
from .veil import evened
from .weights import TransmissionWeights, weighted

GUIDE_SIDE, GUIDE_NOISE = 13, 1e-4  # the guided filter's window and epsilon
LEAST_TRANSMISSION = 0.06  # dividing by less would show only noise
FIRMNESS = 8  # the power of the smooth maximum


@dataclass(frozen=True)
class Springs:
    """In log transmission: regions are drawn to their levels, and links to their differences."""

    levels: NDArray
    trust: NDArray
    links: NDArray
    differences: NDArray
    stiffness: NDArray

    @classmethod
    def of(cls, regions: Regions, fitted: TransmissionWeights) -> "Springs":
        sums = {name: weighted(cues, getattr(fitted, name)) for name, cues in regions.cues.items()}
        return cls(
            regions.log_bound + sums["level"],
            np.exp(sums["trust"].clip(-9, 6)),
            regions.links,
            np.concatenate([sums["slope"], regions.log_ratios]),
            np.exp(np.concatenate([sums["border"], sums["partner"]]).clip(-12, 6)),
        )

    def rest(self) -> NDArray:
        """Each region's log transmission."""
        pulls, count = self.stiffness * self.differences, len(self.levels)
        first, second = (np.bincount(ends, pulls, count) for ends in self.links.T)
        return self.response(self.trust * self.levels + first - second)

    def response(self, forces: NDArray) -> NDArray:
        matrix, scale = self._scaled
        return scale * cg(matrix, scale * forces, rtol=1e-3, maxiter=300)[0]

    @cached_property
    def _scaled(self) -> tuple[sparse.csr_array, NDArray]:
        """The normal equations, scaled to a diagonal of ones so that they are solved sooner."""
        own, both = np.arange(len(self.levels)), self.stiffness.repeat(2)
        diagonal = self.trust + np.bincount(self.links.ravel(), both, len(own))
        rows, columns = np.r_[self.links.ravel(), own], np.r_[self.links[:, ::-1].ravel(), own]
        scale = diagonal**-0.5
        entries = np.r_[-both, diagonal] * scale[rows] * scale[columns]
        return sparse.csr_array((entries, (rows, columns))), scale


def held_up(transmission: NDArray, regions: Regions) -> NDArray:
    """A smooth maximum with each region's least transmission."""
    least = regions.least.clip(LEAST_TRANSMISSION)
    return (transmission**FIRMNESS + least**FIRMNESS) ** (1 / FIRMNESS)


def fit_transmission(image: Floats, regions: Regions, fitted: TransmissionWeights) -> Floats:
    """Coefficients (h, w, C + 1) that give the transmission from a pixel's colour."""
    free = np.exp(Springs.of(regions, fitted).rest().clip(-9, 2))
    values = held_up(free, regions).clip(max=1).astype(np.float32)
    guide = halved(image)
    return _guided(guide, resize(values[regions.superpixels.labels], guide.shape))


def apply_transmission(
    coefficients: Floats, image: Floats, airlight: NDArray, veil: Floats
) -> Floats:
    """The map at the size of `image`, whose edges it follows."""
    *slopes, level = (np.ascontiguousarray(plane) for plane in np.moveaxis(coefficients, 2, 0))
    even = evened(image, veil)
    transmission = resize(level, image.shape)
    for channel, slope in enumerate(slopes):
        transmission += resize(slope, image.shape) * even[..., channel]
    return np.maximum(transmission, least_transmission(even, airlight)).clip(LEAST_TRANSMISSION, 1)


def _guided(guide: Floats, values: Floats) -> Floats:
    """The guided filter's coefficients: in each neighbourhood, `values` as linear in colour."""
    channels = guide.shape[2]
    mean, level = local_mean(guide, GUIDE_SIDE), local_mean(values, GUIDE_SIDE)[..., None]
    rows = [
        local_mean(guide * guide[..., [c]], GUIDE_SIDE) - mean * mean[..., [c]]
        for c in range(channels)
    ]
    spread = np.stack(rows, -1) + GUIDE_NOISE * np.eye(channels, dtype=np.float32)
    together = local_mean(guide * values[..., None], GUIDE_SIDE) - mean * level
    slopes = np.linalg.solve(spread, together[..., None])[..., 0]
    return local_mean(
        np.dstack([slopes, level - (slopes * mean).sum(2, keepdims=True)]), GUIDE_SIDE
    )
