"""How much better than chance each shared region matches (the paper's eq. 4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..descriptors.pyramid import Pyramid
from ..descriptors.stages import Copies
from ..execution.job import Job
from ..execution.spool import SpooledList
from .regions import Visit
from .search import NO_MATCH, search
from .settings import Affinities

_ERROR_FLOOR = 500  # squared distances below this are noise
_OWN_EXCLUSION = 0.25
_OWN_SHARE, _CODEBOOK_SHARE = 0.6, 0.05
# Naming a region's shift costs the same whatever its size, so large regions save more a cell.
_SIZE_BONUS, _NEUTRAL_SIZE = 0.9, 2


@dataclass(frozen=True)
class Affinity:
    """For one image: the gain over chance of each cell's match, as a (T, H, W) grid a visit."""

    gains: list[NDArray[np.float32]]

    def of_regions(self, visits: list[Visit], number: int) -> NDArray:
        """Eq. 4 for each region of one visit: the sum of its cells' gains."""
        return np.bincount(visits[number].regions.ravel(), self.gains[number].ravel())


def surprise(errors: NDArray) -> NDArray[np.float32]:
    """The cost of a squared error under heavy-tailed noise, where one bad cell spoils no region."""
    return np.log(errors.astype(np.float32) + _ERROR_FLOOR)


def score(
    job: Job,
    settings: Affinities,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    visits: Sequence[list[Visit]],
) -> Sequence[Affinity]:
    """The gains of every match of every image."""
    order = copies.distinct
    # One image alone is its own partner, so it cannot stand for chance as well.
    use_own = settings.chance != "codebook" and len(order) > 1
    typical = np.float32(np.mean([rare.mean() for rare in order.pick(rarity)]) + _ERROR_FLOOR)
    work = partial(_score, job, settings, use_own, typical)
    return SpooledList.spread(job, work, order.ranks.tolist(), pyramids, rarity, visits)


def _score(
    job: Job,
    settings: Affinities,
    use_own: bool,
    typical: np.float32,
    rank: int,
    pyramid: Pyramid,
    rarity: NDArray,
    visits: list[Visit],
) -> Affinity:
    def cost(errors: NDArray) -> NDArray[np.float32]:
        if settings.robust:
            return surprise(errors) - np.log(typical)
        return errors.astype(np.float32) / typical

    rng, chance = job.rng(rank), {}
    for level in sorted({visit.level for visit in visits}):
        chance[level] = cost(pyramid.on_grid(rarity, level).ravel())
        # Learned descriptors turn rarity over: the shared object is what the collection explains
        # best. For them, chance is the same everywhere.
        if use_own and pyramid.is_learned:
            chance[level][:] = 0
        elif use_own:
            own = search(pyramid.grid(level), pyramid, rng, exclusion=_OWN_EXCLUSION)
            own_cost = np.where(own.rows == NO_MATCH, chance[level], cost(own.errors))
            chance[level] = _CODEBOOK_SHARE * chance[level] + _OWN_SHARE * own_cost
    gains = []
    for visit in visits:
        gain = chance[visit.level] - cost(visit.field.errors)
        if settings.robust:
            gain += _SIZE_BONUS * np.log(visit.region_sizes() / _NEUTRAL_SIZE, dtype=np.float32)
        gains.append(np.where(visit.field.rows == NO_MATCH, 0, gain).reshape(visit.regions.shape))
    return Affinity(gains)
