"""Stage 2: the soup of candidates, each with the odds that its contour gives it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
from scipy.special import expit

from . import filters
from .candidates import Basins, cut, reliefs
from .channels import cleaned
from .cues import Cues, contour_cues
from .grid import RADIUS, Grid, framed, grid_shape, resample
from .regions import PixelRegions, join
from .rivals import rival_cues
from .scorer import Weights, fitted, log_odds
from .sharing import Map, in_turn
from .sizing import Sizing

HOPELESS = -3.7  # candidates with lower log odds are not kept
MOST_ZOOM = 2.0  # a finer grid shows nothing more


@dataclass(frozen=True)
class Pool:
    """Candidates on a grid, with their cues and their log odds of being an object."""

    regions: PixelRegions
    cues: Cues
    odds: np.ndarray

    def __len__(self) -> int:
        return len(self.odds)

    @property
    def chances(self) -> np.ndarray:
        return expit(self.odds)

    def take(self, indices: np.ndarray) -> "Pool":
        cues = {name: cue[indices] for name, cue in self.cues.items()}
        return Pool(self.regions.take(indices), cues, self.odds[indices])


@dataclass(frozen=True)
class CandidateSoup:
    """One image's working grid and its candidates.

    Attributes
    ----------
    radius
        The objects' radius in the image, in the units of its spacing.
    key
        Orders a collection by content, so that the order given does not matter.
    """

    grid: Grid
    pool: Pool
    radius: float
    key: int


def make_soup(
    image: np.ndarray, sizing: Sizing, weights: Weights | None = None, each: Map = in_turn
) -> CandidateSoup:
    """Resample an image to the objects' size, and cut it into overlapping candidates.

    Parameters
    ----------
    image
        Original values, of shape (*spatial, channels).
    """
    return soup_on(working_grid(image, sizing), sizing, weights, each)


def soup_on(
    grid: Grid, sizing: Sizing, weights: Weights | None = None, each: Map = in_turn
) -> CandidateSoup:
    pool = appraise(grid, cut(grid.shape, reliefs(grid), each), weights, each)
    # Edges enclose things of either polarity.
    is_opposite = sizing.is_strict & (pool.cues["contrast"] < 0)
    pool = pool.take(np.flatnonzero((pool.odds > HOPELESS) & ~is_opposite))
    # Two good objects explain more than one that is hardly better and has a neck between them.
    lead = rival_cues(pool.regions, pool.chances, grid.shape, each)["lead over parts"]
    pool = pool.take(np.flatnonzero((lead > 0.2) | (pool.cues["neck"] > 0.8) | (pool.odds < 0)))
    key = crc32(np.packbits(grid.signal > grid.middle + grid.noise).data)
    return CandidateSoup(grid, pool, sizing.diameter / 2, key)


def working_grid(image: np.ndarray, sizing: Sizing) -> Grid:
    channels, used = cleaned(image), sizing.used or (0,)
    spacing, sign = np.array(sizing.spacing), 1 if sizing.polarity == "bright" else -1
    radius = max(sizing.diameter / 2, RADIUS * spacing.min() / MOST_ZOOM)
    shape = grid_shape(image.shape[:-1], spacing, radius)
    signal = channels.signal(sizing.channel, used)
    small, squares = filters.resize(signal, shape), filters.resize(signal * signal, shape)
    seen, least_noise = (
        channels.seen & bool(sizing.used),
        channels.least_noise(sizing.channel, used),
    )
    grid = resample(sign * small, seen, shape, least_noise, sizing.haze)
    grid = replace(grid, grain=framed(np.sqrt(np.maximum(squares - small * small, 0))))
    if (other := channels.counterstain(sizing.channel, used)) is None:
        return grid
    return replace(grid, counterstain=framed(sign * filters.resize(other, shape)))


def appraise(grid: Grid, found: Basins, weights: Weights | None, each: Map = in_turn) -> Pool:
    cues = contour_cues(grid, found, each)
    # A volume's outlines are blurred along the depth. All later scorers serve both.
    scorer = (weights or fitted())["contour" if grid.signal.ndim == 2 else "volume contour"]
    return Pool(found.regions, cues, log_odds(scorer, cues))


def pooled(pools: Sequence[Pool]) -> Pool:
    """All the candidates, with the last pool's kinds of cue."""
    cues = {name: np.concatenate([pool.cues[name] for pool in pools]) for name in pools[-1].cues}
    odds = np.concatenate([pool.odds for pool in pools])
    return Pool(join([pool.regions for pool in pools]), cues, odds)
