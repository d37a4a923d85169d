"""The first two stages: which channels hold the objects, and how large those are."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, Self

from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.corrections import Corrections
from ...images.hints import labels_of
from ...images.item import Collection, Item
from ...images.sparse_labels import sparse
from ...pipeline.model import Model
from . import teaching
from .engine import sizing
from .engine.sharing import Map
from .engine.sizing import ExampleSizes, SizeVotes, Sizing
from .inputs import ImageMarks
from .learnt import learnt_in
from .settings import ChannelChoice, ObjectSize
from .table import values_of
from .tiling.excerpts import survey_excerpt
from .tiling.overview import Overview, overview_of

WORKING_BYTES = 80  # a pixel


@dataclass(frozen=True)
class Surveyed:
    """For each image, the channels that were chosen and their votes for a size."""

    channels: list[list[int]]
    votes: list[SizeVotes]
    overviews: list[Overview | None]  # of those that go through tiles


class Sizings(tuple[Sizing, ...]):
    """What is looked for in each image. The hints and votes that led there are no part of a key."""

    hints: list[ExampleSizes | None]
    votes: list[SizeVotes]

    def __new__(cls, sizings: Iterable[Sizing], hints: Iterable = (), votes: Iterable = ()) -> Self:
        own = super().__new__(cls, sizings)
        own.hints, own.votes = list(hints), list(votes)
        return own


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


def spread(
    job: Job, work: Callable[..., Any], images: Collection, *columns: Sequence
) -> SpooledList:
    """An image that goes through tiles is never sent whole, so its sample is worked on here."""
    most, stays = at_once(images, WORKING_BYTES), any(item.is_tiled for item in images)
    return SpooledList.spread(job, work, images, *columns, at_once=most, stays=stays)


def idle_threads(job: Job) -> Map:
    """Lets the engine use the threads that a few large images would leave idle."""
    return partial(_on_idle_threads, job)


def _on_idle_threads(job: Job, work: Callable[[Any], Any], parts: Sequence) -> list:
    return job.map(lambda index: work(parts[index]), len(parts), share=0)


def survey(
    job: Job, settings: ChannelChoice, images: Collection, spacings: Sequence, model: Model | None
) -> Surveyed:
    channels = [chosen_channels(settings.use, item) for item in images]
    if model:
        channels = list(map(learnt_in(model).channels_in, images, channels))
    work = partial(_survey_one, each=idle_threads(job))
    votes, overviews = zip(*spread(job, work, images, channels, spacings), strict=True)
    return Surveyed(channels, list(votes), list(overviews))


def _survey_one(
    item: Item, channels: list[int], spacing: tuple[float, ...], each: Map
) -> tuple[SizeVotes, Overview | None]:
    if not item.is_tiled:
        return sizing.survey(values_of(item)[..., channels], spacing, each=each), None
    overview = overview_of(item, channels, each)
    values = survey_excerpt(item, channels, overview).values(item)
    return sizing.survey(values, spacing, each=each), overview


def _hints(
    item: Item,
    channels: list[int],
    overview: Overview | None,
    votes: SizeVotes,
    labels: Any,
    each: Map,
) -> ExampleSizes | None:
    if labels is None or not labels.max():
        return None
    if overview is None:
        return sizing.hints(values_of(item)[..., channels], votes, labels, each=each)
    excerpt = survey_excerpt(item, channels, overview, marks := sparse(labels))
    return sizing.hints(excerpt.values(item), votes, excerpt.marks(marks), each=each)


def size(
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
            about = surveyed.channels[index], surveyed.overviews[index], votes[index]
            return _hints(images[index], *about, labels[index], idle_threads(job))

        return job.map(one, len(images), share=0.5, at_once=at_once(images, WORKING_BYTES))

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
        Lazy(
            lambda at: teaching.accepted_labels(own) if (own := accepted[at]) else None, len(images)
        )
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
