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
from .gain import ERROR_FLOOR, gain
from .regions import NearestNeighbourField
from .search import NO_MATCH, search
from .settings import Affinities

_OWN_EXCLUSION = 0.25
# The shares of the codebook and of the image's own far parts in chance. Learned descriptors take
# neither, since with them the shared object is the least rare thing.
_CHANCE_SHARES = {"handcrafted": (0.05, 0.6), "learned": (0.0, 0.0)}
# Naming a region's shift costs the same whatever its size, so large regions save more a cell.
_SIZE_BONUS, _NEUTRAL_SIZE = 0.9, 2


@dataclass(frozen=True)
class Affinity:
    """For one image: the gain over chance of each cell's match, as a (T, H, W) grid a field."""

    gains: list[NDArray[np.float32]]

    def of_regions(self, fields: list[NearestNeighbourField], number: int) -> NDArray:
        """Eq. 4 for each region of one field: the sum of its cells' gains."""
        return np.bincount(fields[number].regions.ravel(), self.gains[number].ravel())


def score(
    job: Job,
    settings: Affinities,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    fields: Sequence[list[NearestNeighbourField]],
) -> Sequence[Affinity]:
    """The gains of every match of every image."""
    order = copies.distinct
    typical = typical_rarity(order.pick(rarity))
    return score_against(job, settings, typical, order.ranks.tolist(), pyramids, rarity, fields)


def typical_rarity(rarity: Sequence[NDArray]) -> np.float32:
    return np.float32(np.mean([rare.mean() for rare in rarity]))


def score_against(
    job: Job,
    settings: Affinities,
    typical: np.float32,
    streams: Sequence[int],
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    fields: Sequence[list[NearestNeighbourField]],
) -> Sequence[Affinity]:
    """The same, given the typical rarity and each image's stream of random numbers."""
    work = partial(_score, job, settings, typical)
    return SpooledList.spread(job, work, range(len(streams)), streams, pyramids, rarity, fields)


def _score(
    job: Job,
    settings: Affinities,
    typical: np.float32,
    index: int,
    stream: int,
    pyramid: Pyramid,
    rarity: NDArray,
    fields: list[NearestNeighbourField],
) -> Affinity:
    def merit(errors: NDArray) -> NDArray[np.float32]:
        """Against the typical rarity in the collection."""
        if settings.robust:
            return gain(typical, errors)
        return -errors.astype(np.float32) / (typical + ERROR_FLOOR)

    # An image that is its own partner cannot stand for chance as well.
    use_own = settings.chance != "codebook" and fields[0].partner != index
    codebook_share, own_share = _CHANCE_SHARES[pyramid.family] if use_own else (1, 0)
    rng, chance = job.rng(stream), {}
    for level in sorted({field.level for field in fields}):
        by_codebook = merit(pyramid.on_grid(rarity, level).ravel())
        chance[level] = codebook_share * by_codebook
        if own_share:
            own = search(
                pyramid.grid(level), pyramid, rng, turns=fields[0].turns, exclusion=_OWN_EXCLUSION
            )
            by_itself = np.where(own.rows == NO_MATCH, by_codebook, merit(own.errors))
            chance[level] += own_share * by_itself
    # All fields at once, since each call of NumPy passes the GIL to and fro.
    cells = merit(np.concatenate([field.errors for field in fields]))
    cells -= np.concatenate([chance[field.level] for field in fields])
    starts = np.cumsum([0] + [field.rows.size for field in fields])
    if settings.robust:
        regions = np.concatenate([field.regions for field in fields], None, dtype=np.intp)
        regions += starts[:-1].repeat(np.diff(starts))
        sizes = np.bincount(regions)[regions]
        cells += _SIZE_BONUS * np.log(sizes / _NEUTRAL_SIZE, dtype=np.float32)
    cells[np.concatenate([field.rows for field in fields]) == NO_MATCH] = 0
    parts = zip(np.split(cells, starts[1:-1]), fields, strict=True)
    return Affinity([part.reshape(field.regions.shape) for part, field in parts])
