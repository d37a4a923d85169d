"""The stages of Find objects. Each spreads one step of the engine over the images."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.lazy import Lazy, picked
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.corrections import Corrections
from ...images.hints import labels_of
from ...images.item import Collection, Item
from ...images.series import Series
from ...pipeline.corrections import ACCEPTED, CORRECTIONS, NUMBERED
from ...pipeline.inputs import IMAGES
from ...pipeline.model import MODEL, Model
from ...pipeline.stages import SettingsOf, Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, MASK_COLOURS, Marks, Planes, View
from . import pictures, teaching
from .engine import affinities, consensus, examples, objects, sizing, soup, voters
from .engine.affinities import Likes
from .engine.consensus import PixelConsensus
from .engine.examples import Marked
from .engine.sharing import Map
from .engine.sizing import ExampleSizes, SizeVotes, Sizing
from .engine.soup import CandidateSoup, Pool
from .engine.voters import Voters
from .inputs import EXAMPLES, NEGATIVES, SERIES, SPACINGS, ImageMarks, MarkedLabels
from .learnt import learnt_in
from .settings import ChannelChoice, Likeness, Linking, ObjectSize, PixelVotes, Selection
from .table import Table, conditions_in, measure_objects, meeting, values_of
from .tracking.lineage import Lineage, follow, parents_of, spots_on_view

_WORKING_BYTES = 80  # a pixel


@dataclass(frozen=True)
class Surveyed:
    """For each image, the channels that were chosen and their votes for a size."""

    channels: list[list[int]]
    votes: list[SizeVotes]


class Sizings(tuple[Sizing, ...]):
    """What is looked for in each image. The hints and votes that led there are no part of a key."""

    hints: list[ExampleSizes | None]
    votes: list[SizeVotes]

    def __new__(cls, sizings: Iterable[Sizing], hints: Iterable = (), votes: Iterable = ()) -> Self:
        own = super().__new__(cls, sizings)
        own.hints, own.votes = list(hints), list(votes)
        return own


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


@dataclass(frozen=True)
class FoundObjects:
    """One image's labels. Row `i` of the other arrays is for label `i + 1`."""

    labels: NDArray[np.int32]
    chances: NDArray[np.float32]
    traits: NDArray[np.float32]
    dropped: Table  # the measurements of those that the conditions removed


class Numbered(Lazy[FoundObjects]):
    """Each image's objects, and the lineage of those images that are part of a time-lapse."""

    def __init__(self, found: Sequence[FoundObjects], lineages: Sequence[Lineage] = ()) -> None:
        super().__init__(found.__getitem__, len(found))
        self.labels = Lazy(lambda index: found[index].labels, len(found))
        self.lineages = lineages
        self.lineage_of = {index: own for own in lineages for index in own.series.images}

    def numbers(self, index: int) -> NDArray[np.int32]:
        """For each of an image's labels, 0 included, the number that it is shown under."""
        if own := self.lineage_of.get(index):
            return own.numbers[own.places[index]]
        return np.arange(len(self[index].chances) + 1, dtype=np.int32)

    def picture(self, index: int) -> NDArray[np.int32]:
        labels = self.labels[index]
        return self.numbers(index)[labels] if index in self.lineage_of else labels


def chosen_channels(text: str, item: Item) -> list[int]:
    """A word is a channel's name, in any case, or else its number. "#2" is always a number."""
    names = [name.casefold() for name in item.channels]
    chosen = []
    for word in filter(None, map(str.strip, text.split(","))):
        if word.casefold() in names:
            chosen.append(names.index(word.casefold()))
        elif (number := word.removeprefix("#")).isdecimal() and int(number) < len(names):
            chosen.append(int(number))
        else:
            listed = ", ".join(item.channels)
            raise InputError(f"{item.name} has no channel {word.lstrip('#')}. It has {listed}.")
    return chosen or list(range(len(names)))


def _spread(
    job: Job, work: Callable[..., Any], images: Collection, *columns: Sequence
) -> SpooledList:
    return SpooledList.spread(job, work, images, *columns, at_once=at_once(images, _WORKING_BYTES))


def _on_idle_threads(job: Job, work: Callable[[Any], Any], parts: Sequence) -> list:
    return job.map(lambda index: work(parts[index]), len(parts), share=0)


def _each(job: Job) -> Map:
    """Lets the engine use the threads that a few large images would leave idle."""
    return partial(_on_idle_threads, job)


def _survey(
    job: Job, settings: ChannelChoice, images: Collection, spacings: Sequence, model: Model | None
) -> Surveyed:
    channels = [chosen_channels(settings.use, item) for item in images]
    if model:
        channels = list(map(learnt_in(model).channels_in, images, channels))
    work = partial(_survey_one, each=_each(job))
    return Surveyed(channels, list(_spread(job, work, images, channels, spacings)))


def _survey_one(
    item: Item, channels: list[int], spacing: tuple[float, ...], each: Map
) -> SizeVotes:
    return sizing.survey(values_of(item)[..., channels], spacing, each=each)


def _size(
    job: Job,
    settings: ObjectSize,
    images: Collection,
    surveyed: Surveyed,
    shown: ImageMarks,
    accepted: Corrections,
    model: Model | None,
) -> Sizings:
    votes = list(surveyed.votes)

    def read(labels: Sequence[NDArray | None]) -> list[ExampleSizes | None]:
        def one(index: int) -> ExampleSizes | None:
            if (own := labels[index]) is None or not own.any():
                return None
            values = values_of(images[index])[..., surveyed.channels[index]]
            return sizing.hints(values, votes[index], own, each=_each(job))

        return job.map(one, len(images), share=0.5, at_once=at_once(images, _WORKING_BYTES))

    hints = read(labels_of(shown))
    choices: dict[str, Any] = {
        "diameter": settings.diameter or None,
        "polarity": None if settings.polarity == "auto" else settings.polarity,
        "together": settings.together,
    }
    if model:
        sizings = map(partial(learnt_in(model).sizing, **choices), images, votes, hints)
        return Sizings(sizings, hints, votes)
    checked = read(
        Lazy(lambda at: (own := accepted[at]) and teaching.accepted_labels(own), len(images))
    )
    for at, own in enumerate(accepted):
        if own and not checked[at]:  # it is empty, so what it holds says nothing of the objects
            votes[at] = replace(votes[at], votes={})
    found = Sizings(sizing.decide(votes, hints, **choices), hints, votes)
    if any(checked):
        hints = [own or hint for own, hint in zip(checked, hints, strict=True)]
        taught = Sizings(sizing.decide(votes, hints, **choices), hints, votes)
        if any(map(teaching.is_overruled, compress(found, checked), compress(taught, checked))):
            return taught
    return found


def _make_soup(
    job: Job, _: None, images: Collection, surveyed: Surveyed, sizings: Sequence[Sizing]
) -> Sequence[CandidateSoup]:
    return _spread(job, partial(_soup_of, each=_each(job)), images, surveyed.channels, sizings)


def _soup_of(item: Item, channels: list[int], sought: Sizing, each: Map) -> CandidateSoup:
    return soup.make_soup(values_of(item)[..., channels], sought, each=each)


def _compare(
    job: Job,
    settings: Likeness,
    sizings: Sizings,
    soups: Sequence[CandidateSoup],
    shown: ImageMarks,
    rejected: ImageMarks,
    corrections: Corrections,
    model: Model | None,
) -> Compared:
    true, false = labels_of(shown), labels_of(rejected)

    def mark(index: int) -> tuple[int, Marked]:
        own = soups[index]
        return own.key, examples.mark(own, true[index], false[index])

    keys, marks = zip(*job.map(mark, len(soups), share=0.1), strict=True)
    is_marked = list(map(any, zip(shown, rejected, corrections, strict=True)))
    teachers = teaching.teachers_among(keys, is_marked)
    accepted: dict[int, teaching.Accepted] = {}

    def gather() -> Likes:
        for at in teachers:
            if own := corrections[at]:
                labels, has_set_size = teaching.accepted_labels(own), bool(sizings.hints[at])
                accepted[at] = teaching.accepted(soups[at], labels, has_set_size)
        checked = list(map(accepted.get, teachers))
        return teaching.gather_likes(
            picked(soups, teachers), picked(marks, teachers), checked, job.seed
        )

    likes = learnt_in(model).likes if model else job.call(gather, share=0.1)
    pools: Sequence[Pool] = Lazy(lambda index: soups[index].pool, len(soups))
    if settings.recurrence:
        work = partial(affinities.affinities, likes=likes, each=_each(job))
        pools = SpooledList.spread(job, work, soups, share=0.8)
    taught = {at: own.marked for at, own in accepted.items()}
    return Compared(list(marks), pools, likes, teachers, taught)


def _vote(
    job: Job,
    settings: PixelVotes,
    soups: Sequence[CandidateSoup],
    compared: Compared,
    model: Model | None,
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
        return voters.gather_voters(own, pools, marks, compared.likes, job.seed, _each(job))

    learnt = (model and learnt_in(model).voters) or job.call(gather, share=0.4)
    work = partial(consensus.take_consensus, likes=compared.likes, voters=learnt, each=_each(job))
    return Polled(SpooledList.spread(job, work, soups, compared.pools, share=0.6), learnt)


def final_pools(compared: Compared, votes: Sequence[PixelConsensus] | None) -> Sequence[Pool]:
    """Each image's candidates, with the odds by which the objects are chosen."""
    return compared.pools if votes is None else Lazy(lambda at: votes[at].pool, len(votes))


def _choose(
    job: Job,
    settings: Selection,
    images: Collection,
    surveyed: Surveyed,
    sizings: Sequence[Sizing],
    soups: Sequence[CandidateSoup],
    compared: Compared,
    votes: Sequence[PixelConsensus] | None,
    shown: ImageMarks,
    linking: Linking,
    series: Sequence[Series],
    corrections: Corrections,
) -> Numbered:
    work = partial(_objects_of, likes=compared.likes, keep=settings.keep)
    columns = (
        surveyed.channels,
        sizings,
        soups,
        final_pools(compared, votes),
        compared.marks,
        shown,
    )
    most, preview = at_once(images, _WORKING_BYTES), ("objects", attrgetter("labels"))
    if not (tracked := [at for at in series if linking.takes(at)]):
        return Numbered(
            SpooledList.spread(job, work, images, *columns, at_once=most, preview=preview)
        )
    found = Numbered(SpooledList.spread(job, work, images, *columns, at_once=most))
    diameters = (np.median([sizings[index].diameter for index in at.images]) for at in tracked)
    lineages = [
        follow(job, linking, own, images, found.labels, float(diameter), corrections)
        for own, diameter in zip(tracked, diameters, strict=True)
    ]
    return Numbered(found, lineages)


def _objects_of(
    item: Item,
    channels: list[int],
    sought: Sizing,
    own: CandidateSoup,
    pool: Pool,
    marked: Marked,
    shown: MarkedLabels | None,
    likes: Likes,
    keep: str,
) -> FoundObjects:
    values, chosen = values_of(item), objects.select(own, pool, likes, marked)
    outlines = None if shown is None else shown.labels
    labels = objects.draw_objects(values[..., channels], sought, own, chosen, outlines)
    # Outlined examples come last. They are certain, and were not compared with anything.
    count = max(labels.max() - len(chosen), 0)
    chances = np.pad(chosen.chances, (0, count), constant_values=1)
    traits = np.pad(
        affinities.traits(chosen) / likes.scale, ((0, count), (0, 0)), constant_values=np.nan
    )

    present = np.flatnonzero(np.bincount(labels.ravel())[1:])
    dropped = {}
    if conditions := conditions_in(keep):
        table = measure_objects(labels, values, item) | {"confidence": chances[present]}
        kept = meeting(table, conditions)
        present, dropped = present[kept], {name: own[~kept] for name, own in table.items()}
    numbers = np.zeros(len(chances) + 1, np.int32)
    numbers[present + 1] = np.arange(1, len(present) + 1)
    return FoundObjects(numbers[labels], chances[present], traits[present], dropped)


def _show_channels(values: Values) -> list[View]:
    images, surveyed = values[IMAGES], values[CHANNELS]

    def draw(index: int) -> NDArray:
        chosen = values_of(images[index])[..., surveyed.channels[index]]
        return pictures.cleaned_signal(chosen, surveyed.votes[index].used)

    tip = "The mean of the channels that hold more than noise, without hot pixels and padding."
    return [Planes("signal", "image", draw, {"contrast_limits": (0, 1)}, tip=tip)]


def _show_size(values: Values) -> list[View]:
    def draw(index: int) -> NDArray:
        return pictures.rings(values[IMAGES][index].shape, values[SIZE][index])

    tip = "Rings of the diameter that is looked for. If they do not fit your objects, set it."
    return [Planes("size", "labels", draw, {"colormap": MASK_COLOURS, "opacity": 1}, tip=tip)]


def _show_soup(values: Values) -> list[View]:
    tip = "The outlines of all candidates. Brighter ones have a clearer contour."
    return [Planes("soup", "image", lambda at: pictures.outlines(values[SOUP][at]), HEAT, tip=tip)]


def _show_affinities(values: Values) -> list[View]:
    def draw(index: int) -> NDArray:
        return pictures.best_chances(values[SOUP][index], values[AFFINITIES].pools[index])

    tip = "The chance of the best candidate at each place, once its likes have been counted."
    return [Planes("affinities", "image", draw, HEAT, tip=tip)]


def _show_consensus(values: Values) -> list[View]:
    if (votes := values[CONSENSUS]) is None:
        return []
    tip = "The votes of the surest objects on each pixel. It is brightest in an object's middle."
    return [Planes("consensus", "image", lambda at: pictures.votes(votes[at]), HEAT, tip=tip)]


def _show_objects(values: Values) -> list[View]:
    found, tip = values[OBJECTS], "Each object under its own number, as in the table."
    style = {"opacity": 0.5}
    return [Planes("objects", "labels", found.picture, style, True, tip=tip, role="labels")]


def _show_tracks(values: Values) -> list[View]:
    found, corrections = values[OBJECTS], values[CORRECTIONS]

    def draw(index: int) -> tuple[NDArray, Table]:
        if (own := found.lineage_of.get(index)) is None:
            places, labels = np.zeros((0, len(values[IMAGES][index].shape))), np.zeros(0, int)
            return places, dict.fromkeys(("label", "track", "parent_track"), labels)
        spots = spots_on_view(own, index, found.labels, corrections[index])
        # Each series counts from 1, but the layer holds them all.
        count, place = len(found.lineages), found.lineages.index(own)
        pair = spots.labels, parents_of(own, spots.labels)
        track, parent = (np.where(at, (at - 1) * count + place + 1, 0) for at in pair)
        return spots.centres, {"label": spots.labels, "track": track, "parent_track": parent}

    tip = "The path of each object's centre. A daughter's path begins at her mother's."
    return [Marks("tracks", "tracks", draw, visible=True, tip=tip)] * bool(found.lineages)


CHANNELS = Stage(
    "channels", "Channels", _survey, (IMAGES, SPACINGS, MODEL), _show_channels, seeded=False
)
# A further example seldom changes the size, and then the soup need not be made again.
SIZE = Stage(
    "size", "Size of the objects", _size, (IMAGES, CHANNELS, EXAMPLES, ACCEPTED, MODEL),
    _show_size, 0.1, seeded=False, is_key=True,
)  # fmt: skip
SOUP = Stage(
    "soup", "Soup of candidates", _make_soup, (IMAGES, CHANNELS, SIZE), _show_soup, seeded=False
)
AFFINITIES = Stage(
    "affinities",
    "Affinities",
    _compare,
    (SIZE, SOUP, EXAMPLES, NEGATIVES, ACCEPTED, MODEL),
    _show_affinities,
    0.4,
)
CONSENSUS = Stage("consensus", "Consensus", _vote, (SOUP, AFFINITIES, MODEL), _show_consensus, 2)
OBJECTS = Stage(
    "objects",
    "Objects",
    _choose,
    (
        IMAGES,
        CHANNELS,
        SIZE,
        SOUP,
        AFFINITIES,
        CONSENSUS,
        EXAMPLES,
        SettingsOf("tracks"),
        SERIES,
        NUMBERED,
    ),
    _show_objects,
    0.3,
)
# The objects' numbers are their tracks', so the stage before has done the linking.
TRACKS = Stage(
    "tracks", "Tracks", lambda _, __, found: found.lineages or None, (OBJECTS,), _show_tracks, 0
)
