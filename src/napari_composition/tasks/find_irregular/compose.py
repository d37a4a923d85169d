"""What it costs to compose each cell from the references, or from far parts of its own image."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Only, chained, picked
from ...compose.explanation import rebuilt
from ...compose.gain import log_cost
from ...compose.regions import NearestNeighbourField, find_field
from ...descriptors.stages import Copies
from ...execution.job import Job
from ...images.item import Collection
from ...pipeline.model import Model
from .cues import Cue
from .learnt import references_in
from .roster import Roster
from .settings import Composing
from .twins import distinct_references

_LEAST_SAMPLES, _LEAST_SEARCHES = 12, 8
_NEIGHBOURS = 8
_EASY = 0.3  # of the mean cost; keeps flat places from setting an impossible standard


@dataclass(frozen=True)
class Composer:
    """Images are numbered from 0 to `count`, and the references after them."""

    settings: Composing
    seed: int
    cue: Cue
    roster: Roster
    means: NDArray = field(repr=False)  # each image's mean descriptor

    def partners(self, index: int) -> NDArray[np.intp]:
        """The most alike of the references other than itself. If none were given, itself too."""
        references, digests = self.roster.ranked, self.roster.digests
        others = references[[digests[other] != digests[index] for other in references]]
        distances = np.square(self.means[others] - self.means[index]).sum(1)
        nearest = others[np.argsort(distances, kind="stable")[: self.settings.partners]]
        return nearest if len(nearest) and self.roster.has_given else np.r_[index, nearest]

    def cue_for(self, index: int, partners: NDArray) -> Cue:
        return replace(self.cue, pyramids=Only(self.cue.pyramids, [index, *partners]))

    def puzzle(self, index: int, copies: Sequence[NDArray]) -> NDArray[np.uint8]:
        """Searches again, since the matches of all images would not fit in memory."""
        digest, partners = self.roster.digests[index], self.partners(index)
        fields = _fields(Job(self.seed), self.settings, self.cue, index, digest, partners)
        gains = [-log_cost(one.errors) for one in fields]
        return rebuilt(picked(copies, self.roster.sources), index, fields, gains)


@dataclass(frozen=True)
class Costs:
    composer: Composer
    least: list[NDArray[np.float32]]  # (H, W) for each image, then for each reference
    grids: list[NDArray[np.float32]]  # the same or, for a relative cue, its ratio to the usual


def compose(
    job: Job,
    settings: Composing,
    images: Collection,
    copies: Copies,
    cues: list[Cue],
    approved: tuple[int, ...],
    model: Model | None,
) -> list[Costs]:
    """The references of a model come after the images too, but have their costs already."""
    known = references_in(model)
    references = distinct_references(len(images), copies, settings.mirror)
    roster, costs = Roster.of(len(images), copies.order, references, approved, known), []
    for number, cue in enumerate(cues):
        pyramids = chained(cue.pyramids, [each.pyramids[number] for each in known])
        cue = replace(cue, pyramids=picked(pyramids, roster.sources))
        means = np.array([pyramid.vectors.mean(0) for pyramid in cue.pyramids])
        composer = Composer(settings, job.seed, cue, roster, means)
        least, grids = _costs(job, composer, [at.least_costs[number] for at in known], len(cues))
        costs.append(Costs(composer, least, grids + [at.costs[number] for at in known]))
    return costs


def _costs(
    job: Job, composer: Composer, known: list[NDArray], cue_count: int
) -> tuple[list[NDArray], list[NDArray]]:
    """The least costs of all, and the costs that count of those that are not `known`."""
    roster, cue, indices = composer.roster, composer.cue, range(len(composer.means) - len(known))
    starts = np.cumsum([0, *(pyramid.levels.starts[1] for pyramid in cue.pyramids)])
    partners = job.map(composer.partners, len(indices), share=0)
    cues, digests = list(map(composer.cue_for, indices, partners)), roster.digests
    work = partial(_least_costs, job, composer.settings, starts)
    found = job.spread(work, cues, indices, digests[: len(cues)], partners, share=1 / cue_count)
    grids, matches = zip(*found, strict=True)
    least = [*grids, *known]
    if not cue.is_relative:
        return least, list(grids)
    # Divide each cost by that of its matches, since some regular parts are always hard to match.
    usual = np.concatenate([grid.ravel() for grid in least])
    floor = np.sort(usual[starts[roster.count] :]).mean() if roster.has_given else None
    return least, [
        grid / (usual[best].mean(0).reshape(grid.shape) + _EASY * (floor or grid.mean()) + 100)
        for grid, best in zip(grids, matches, strict=True)
    ]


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
    rng, found = job.rng(*digest[:8]), []  # not by rank, which the other images would change
    for group in filter(len, (partners[partners == index], partners[partners != index])):
        searches = max(len(group), _LEAST_SEARCHES)
        for partner in np.resize(group, searches).tolist():
            job.check()
            found.append(
                find_field(
                    cue.pyramids, index, 0, partner, rng,
                    samples=max(_LEAST_SAMPLES, cue.tries // searches),
                    mirror=settings.mirror, exclusion=settings.surroundings,
                )
            )  # fmt: skip
    return found
