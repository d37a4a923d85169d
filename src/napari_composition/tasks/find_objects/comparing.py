"""The middle stages: each image's candidates, their affinities, and the votes on its pixels.

Of an image that goes through tiles, they see a sample. What they learn there serves all its tiles.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from numpy.typing import NDArray

from ...common.lazy import Lazy, picked
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.corrections import Corrections
from ...images.hints import labels_of
from ...images.item import Collection, Item
from ...pipeline.model import Model
from . import teaching
from .engine import affinities, consensus, examples, soup, voters
from .engine.affinities import Likes
from .engine.candidates import Basins
from .engine.consensus import PixelConsensus
from .engine.examples import Marked
from .engine.sharing import Map
from .engine.sizing import Sizing
from .engine.soup import CandidateSoup, Pool
from .engine.voters import Voters
from .inputs import ImageMarks
from .learnt import learnt_in
from .settings import Likeness, PixelVotes
from .sizes import Sizings, Surveyed, idle_threads, spread
from .table import values_of
from .tiling.excerpts import Excerpt
from .tiling.layout import Tiling


class Soups(Lazy[CandidateSoup]):
    """Each image's soup or, where it has one of the `tilings`, that of its sample."""

    def __init__(
        self, soups: Sequence, tilings: list[Tiling | None], samples: list[Excerpt | None]
    ) -> None:
        super().__init__(soups.__getitem__, len(soups))
        self.tilings, self.samples = tilings, samples

    def labels(self, index: int, labels: Any, whole: bool = True) -> NDArray | None:
        """An image's labels, as far as its soup sees them. See `Reading.marks` for `whole`."""
        sample = self.samples[index]
        return labels if sample is None or labels is None else sample.marks(labels, whole)


@dataclass(frozen=True)
class Compared:
    """Each image's marks and candidates with affinities, and what they were compared with."""

    marks: list[Marked]
    pools: Sequence[Pool]
    likes: Likes
    teachers: list[int]
    accepted: dict[int, Marked]  # the objects of those teachers that are accepted


class Polled(Lazy[PixelConsensus]):
    """Each image's votes, and who cast them."""

    def __init__(self, votes: Sequence[PixelConsensus], voters: Voters) -> None:
        super().__init__(votes.__getitem__, len(votes))
        self.voters = voters


def make_soups(
    job: Job, _: None, images: Collection, surveyed: Surveyed, sizings: Sizings, marked: Sequence
) -> Soups:
    about = zip(images, surveyed.channels, surveyed.overviews, sizings, strict=True)
    tilings = [
        Tiling.of(item, own, view, sought) if view else None for item, own, view, sought in about
    ]
    samples = [
        own.sample(places) if own else None for own, places in zip(tilings, marked, strict=True)
    ]
    sought = [own.sought if own else whole for own, whole in zip(tilings, sizings, strict=True)]
    work = partial(_soup_of, each=idle_threads(job))
    return Soups(spread(job, work, images, surveyed.channels, sought, samples), tilings, samples)


def _soup_of(
    item: Item, channels: list[int], sought: Sizing, sample: Excerpt | None, each: Map
) -> CandidateSoup:
    values = sample.values(item) if sample else values_of(item)[..., channels]
    return soup.make_soup(values, sought, each=each)


def compare(
    job: Job,
    settings: Likeness,
    sizings: Sizings,
    soups: Soups,
    shown: ImageMarks,
    rejected: ImageMarks,
    corrections: Corrections,
    model: Model | None,
) -> Compared:
    true, false = labels_of(shown), labels_of(rejected)

    def mark(index: int) -> tuple[int, Marked]:
        own = soups[index]
        labels = soups.labels(index, true[index]), soups.labels(index, false[index])
        return own.key, examples.mark(own, *labels)

    keys, marks = zip(*job.map(mark, len(soups), share=0.1), strict=True)
    is_marked = list(map(any, zip(shown, rejected, corrections, strict=True)))
    teachers = teaching.teachers_among(keys, is_marked)
    accepted: dict[int, teaching.Accepted] = {}

    def gather() -> Likes:
        for at in teachers:
            if own := corrections[at]:
                labels: Any = soups.labels(at, teaching.accepted_labels(own), whole=False)
                accepted[at] = teaching.accepted(soups[at], labels, bool(sizings.hints[at]))
        checked = list(map(accepted.get, teachers))
        return teaching.gather_likes(
            picked(soups, teachers), picked(marks, teachers), checked, job.seed
        )

    likes = learnt_in(model).likes if model else job.call(gather, share=0.1)
    pools: Sequence[Pool] = Lazy(lambda index: soups[index].pool, len(soups))
    if settings.recurrence:
        work = partial(affinities.affinities, likes=likes, each=idle_threads(job))
        pools = SpooledList.spread(job, work, soups, share=0.8)
    taught = {at: own.marked for at, own in accepted.items()}
    return Compared(list(marks), pools, likes, teachers, taught)


def vote(
    job: Job,
    settings: PixelVotes,
    soups: Soups,
    compared: Compared,
    model: Model | None,
    proposed: Sequence[Basins] | None,
) -> Polled | None:
    if not settings.vote:
        return None

    def gather() -> Voters:
        teachers, accepted = compared.teachers, compared.accepted
        pools = [
            teaching.without_candidates(pool) if at in accepted else pool
            for at, pool in zip(teachers, picked(compared.pools, teachers), strict=True)
        ]
        marks = [accepted.get(at, compared.marks[at]) for at in teachers]
        own = picked(soups, teachers)
        return voters.gather_voters(own, pools, marks, compared.likes, job.seed, idle_threads(job))

    learnt = (model and learnt_in(model).voters) or job.call(gather, share=0.4)
    work = partial(_consensus_of, likes=compared.likes, voters=learnt, each=idle_threads(job))
    none: Sequence[Basins | None] = [None] * len(soups)
    columns = soups, compared.pools, proposed or none
    return Polled(SpooledList.spread(job, work, *columns, share=0.6), learnt)


def _consensus_of(
    own: CandidateSoup, pool: Pool, proposed: Basins | None, **shared: Any
) -> PixelConsensus:
    return consensus.take_consensus(own, pool, proposed=proposed, **shared)


def final_pools(compared: Compared, votes: Sequence[PixelConsensus] | None) -> Sequence[Pool]:
    """Each image's candidates, with the odds by which the objects are chosen."""
    return compared.pools if votes is None else Lazy(lambda at: votes[at].pool, len(votes))
