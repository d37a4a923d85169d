"""The bits that are saved by describing the query as pieces of a reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Only
from ...compose import codebook
from ...compose.collaboration import query_levels
from ...compose.gain import log_cost
from ...compose.regions import NearestNeighbourField, find_field
from ...descriptors.pyramid import Pyramid
from ...execution.job import Job
from ...execution.spool import SpooledList
from .settings import Chance, Savings, Search

_FREEDOM = 8  # independent values in a descriptor; the rest repeat those of its neighbours


@dataclass(frozen=True)
class Saved:
    """For each reference: the bits saved at each of the query's finest cells, as (T, H, W), and
    for each field the bits that each of its cells saves."""

    maps: list[NDArray[np.float32]]
    gains: list[list[NDArray[np.float32]]]


def chance(
    job: Job, settings: Chance, pyramids: Sequence[Pyramid], query: int
) -> NDArray[np.float32]:
    """The query's rarity. Its own codebook keeps one reference from affecting another's bits."""
    vectors = pyramids[query].vectors
    return job.call(
        lambda: codebook.rarity(vectors, codebook.learn([vectors], settings.words, job.rng()))
    )


def search(
    job: Job, settings: Search, pyramids: Sequence[Pyramid], query: int
) -> Sequence[list[NearestNeighbourField]]:
    """For each image but the query, in order: a field from each level of the query."""
    references = [index for index in range(len(pyramids)) if index != query]

    pairs = [Only(pyramids, (query, reference)) for reference in references]
    return SpooledList.spread(job, partial(_search, job, settings, query), pairs, references)


def _search(
    job: Job, settings: Search, query: int, pyramids: Sequence[Pyramid], reference: int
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
    settings: Savings,
    pyramids: Sequence[Pyramid],
    query: int,
    rarity: NDArray,
    fields: Sequence[list[NearestNeighbourField]],
) -> Saved:
    """A region saves what its matches beat chance by, less the bits that name its place.
    Each cell takes the best region over it, or none."""
    pyramid = pyramids[query]
    finest = pyramid.shapes[0]
    centres = (np.indices(finest).reshape(3, -1).T + 0.5) / finest

    def gain(one: NearestNeighbourField) -> NDArray[np.float32]:
        costs = log_cost(pyramid.on_grid(rarity, one.level).ravel()) - log_cost(one.errors)
        regions = one.regions.ravel()
        naming = settings.piece_cost * np.log2(2 * one.target.starts[-1])
        bits = np.bincount(regions, costs) * _FREEDOM / 2 / np.log(2) - naming
        return (bits / np.bincount(regions))[regions].reshape(one.regions.shape).astype(np.float32)

    def work(number: int) -> tuple[NDArray, list[NDArray]]:
        gains = [gain(one) for one in fields[number]]
        spread = [
            each.take(one.cells(centres)) for one, each in zip(fields[number], gains, strict=True)
        ]
        return np.maximum(np.max(spread, 0), 0).reshape(finest), gains

    maps, gains = zip(*job.map(work, len(fields)), strict=True)
    return Saved(list(maps), list(gains))
