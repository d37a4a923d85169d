"""What it costs to compose each cell from the references, or from far parts of its own image."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Only
from ...compose.explanation import rebuilt
from ...compose.gain import log_cost
from ...compose.regions import NearestNeighbourField, find_field
from ...descriptors.stages import Copies
from ...execution.job import Job
from ...images.item import Collection
from ...images.order import Order
from .cues import Cue
from .settings import Composing

_LEAST_SAMPLES, _LEAST_SEARCHES = 12, 8
_NEIGHBOURS = 8
_EASY = 0.3  # of the mean cost; keeps flat places from setting an impossible standard


@dataclass(frozen=True)
class Composer:
    """Images are numbered from 0 to `count`, and the references after them."""

    settings: Composing
    count: int
    seed: int
    cue: Cue
    means: NDArray = field(repr=False)  # each image's mean descriptor
    order: Order = field(repr=False)

    def partners(self, index: int) -> NDArray[np.intp]:
        """The most alike of the references other than itself, or else itself."""
        ranked, digests = self.order.indices, self.order.digests
        references = ranked[ranked >= self.count]
        others = references[[digests[other] != digests[index] for other in references]]
        distances = np.square(self.means[others] - self.means[index]).sum(1)
        nearest = others[np.argsort(distances, kind="stable")[: self.settings.partners]]
        return nearest if len(nearest) else np.array([index])

    def cue_for(self, index: int, partners: NDArray) -> Cue:
        return replace(self.cue, pyramids=Only(self.cue.pyramids, [index, *partners]))

    def puzzle(self, index: int, copies: Sequence[NDArray]) -> NDArray[np.uint8]:
        """Searches again, since the matches of all images would not fit in memory."""
        digest, partners = self.order.digests[index], self.partners(index)
        fields = _fields(Job(self.seed), self.settings, self.cue, index, digest, partners)
        return rebuilt(copies, index, fields, [-log_cost(one.errors) for one in fields])


@dataclass(frozen=True)
class Costs:
    composer: Composer
    grids: list[NDArray[np.float32]]  # (H, W) for each image, then for each reference


def compose(
    job: Job, settings: Composing, images: Collection, copies: Copies, cues: list[Cue]
) -> list[Costs]:
    costs = []
    for cue in cues:
        means = np.array([pyramid.vectors.mean(0) for pyramid in cue.pyramids])
        composer = Composer(settings, len(images), job.seed, cue, means, copies.order)
        costs.append(_costs(job, composer, 1 / len(cues)))
    return costs


def _costs(job: Job, composer: Composer, share: float) -> Costs:
    count, cue, indices = composer.count, composer.cue, range(len(composer.means))
    starts = np.cumsum([0, *(pyramid.levels.starts[1] for pyramid in cue.pyramids)])
    partners = job.map(composer.partners, len(indices), share=0)
    cues = list(map(composer.cue_for, indices, partners))
    work = partial(_least_costs, job, composer.settings, starts)
    found = job.spread(work, cues, indices, composer.order.digests, partners, share=share)
    grids, matches = zip(*found, strict=True)
    if not cue.is_relative:
        return Costs(composer, list(grids))
    # Divide each cost by that of its matches, since some regular parts are always hard to match.
    usual = np.concatenate([grid.ravel() for grid in grids])
    floor = np.sort(usual[starts[count] :]).mean() if len(indices) > count else None
    relative = [
        grid / (usual[best].mean(0).reshape(grid.shape) + _EASY * (floor or grid.mean()) + 100)
        for grid, best in zip(grids, matches, strict=True)
    ]
    return Costs(composer, relative)


def _least_costs(
    job: Job,
    settings: Composing,
    starts: NDArray,
    cue: Cue,
    index: int,
    digest: bytes,
    partners: NDArray,
) -> tuple[NDArray, NDArray | None]:
    """The least cost of each cell, and its best matches among the cells of all images."""
    fields = _fields(job, settings, cue, index, digest, partners)
    sizes = np.array([one.region_sizes() for one in fields])
    costs = np.array([one.errors for one in fields]) * (1 + settings.pieces / np.sqrt(sizes))
    grid = costs.min(0).astype(np.float32).reshape(fields[0].regions.shape[1:])
    if not cue.is_relative:
        return grid, None
    places = np.array([starts[one.partner] + one.rows for one in fields])
    return grid, np.take_along_axis(places, np.argsort(costs, 0)[:_NEIGHBOURS], 0)


def _fields(
    job: Job, settings: Composing, cue: Cue, index: int, digest: bytes, partners: NDArray
) -> list[NearestNeighbourField]:
    partners = np.resize(partners, max(len(partners), _LEAST_SEARCHES))
    rng, found = job.rng(*digest[:8]), []  # not by rank, which the other images would change
    for partner in partners.tolist():
        job.check()
        found.append(
            find_field(
                cue.pyramids, index, 0, partner, rng,
                samples=max(_LEAST_SAMPLES, cue.tries // len(partners)),
                mirror=settings.mirror, exclusion=settings.surroundings,
            )
        )  # fmt: skip
    return found
