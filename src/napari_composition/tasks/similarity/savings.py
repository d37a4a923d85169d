"""The bits that are saved by describing the query as pieces of a reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Only
from ...compose import codebook
from ...compose.collaboration import query_levels
from ...compose.gain import bits_saved
from ...compose.regions import NearestNeighbourField, find_field
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import Copies
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.order import Order
from ...images.pixels import resize
from .settings import PieceCost, QueryCodebook, QuerySearch

_FREEDOM = 8  # independent values in a descriptor; the rest repeat those of its neighbours


@dataclass(frozen=True)
class Savings:
    """The references are all images or videos but the query, in their order."""

    query: int
    order: Order  # of all, which breaks ties
    maps: NDArray[np.float32]  # (references, T, H, W): the bits saved at each cell of the query

    @property
    def best(self) -> NDArray[np.float32]:
        return self.maps.max(0)

    @property
    def scores(self) -> NDArray[np.float64]:
        return self.maps.sum((1, 2, 3), np.float64)

    @property
    def ranking(self) -> NDArray[np.intp]:
        return np.lexsort((np.delete(self.order.ranks, self.query), -self.scores))

    def indices(self, references: NDArray[np.intp]) -> NDArray[np.intp]:
        """From numbers of references to numbers among all images or videos."""
        return references + (references >= self.query)


@dataclass(frozen=True)
class ImageSavings(Savings):
    gains: Sequence[list[NDArray]]  # for each reference and field: the bits that each cell saves


def chance(
    job: Job, settings: QueryCodebook, pyramids: Sequence[Pyramid], query: int
) -> NDArray[np.float32]:
    """The query's rarity. Its own codebook keeps one reference from affecting another's bits."""
    vectors = pyramids[query].vectors
    return job.call(
        lambda: codebook.rarity(vectors, codebook.learn([vectors], settings.words, job.rng()))
    )


def search(
    job: Job, settings: QuerySearch, pyramids: Sequence[Pyramid], query: int
) -> Sequence[list[NearestNeighbourField]]:
    """For each image but the query, in order: a field from each level of the query."""
    references = [index for index in range(len(pyramids)) if index != query]

    pairs = [Only(pyramids, (query, reference)) for reference in references]
    return SpooledList.spread(job, partial(_search, job, settings, query), pairs, references)


def _search(
    job: Job, settings: QuerySearch, query: int, pyramids: Sequence[Pyramid], reference: int
) -> list[NearestNeighbourField]:
    return [
        find_field(
            pyramids, query, level, reference, job.rng(level),
            samples=settings.samples, mirror=settings.mirror,
        )
        for level in query_levels(pyramids[query])
    ]  # fmt: skip


def save(
    job: Job,
    settings: PieceCost,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    query: int,
    rarity: NDArray,
    fields: Sequence[list[NearestNeighbourField]],
) -> ImageSavings:
    """A region saves what its matches beat chance by, less the bits that name its place.
    Each cell takes the best region over it, or none."""
    pyramid = pyramids[query]

    def gain(field: NearestNeighbourField) -> NDArray[np.float32]:
        bits = bits_saved(pyramid.on_grid(rarity, field.level).ravel(), field.errors, _FREEDOM)
        regions, naming = field.regions.ravel(), np.log2(2 * field.target.starts[-1])
        totals = np.bincount(regions, bits) - settings.piece_cost * naming
        return (totals / np.bincount(regions)).astype(np.float32)[field.regions]

    def work(number: int) -> tuple[NDArray, list[NDArray]]:
        gains = [gain(field) for field in fields[number]]
        return highest([each[0] for each in gains])[None].clip(0), gains

    maps, gains = zip(*job.map(work, len(fields)), strict=True)
    return ImageSavings(query, copies.order, np.array(maps), gains)


def highest(planes: Sequence[NDArray]) -> NDArray:
    """The maximum of grids that all span one image, on the first of them."""
    return np.max([resize(plane, planes[0].shape, nearest=True) for plane in planes], 0)
