"""The tracks of a run. A track is all objects of one number, so it follows the user's painting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ....common.errors import InputError
from ....execution.job import Job
from ....formats.tables import joined
from ....images.corrections import Correction, Corrections, corrected_labels
from ....images.item import Collection
from ....images.series import Series
from ..engine.regions import of_labels, overlaps
from ..settings import Linking
from ..table import Table
from .linking import Node, Spots, link
from .numbering import track_numbers

MOST_OBJECTS = 10_000  # in a frame, since linking compares all pairs


@dataclass(frozen=True, eq=False)
class Lineage:
    """That of one series. The lists have an entry for each of its images."""

    series: Series
    numbers: list[NDArray[np.int32]]  # for each computed label, 0 included
    spots: list[Spots]  # of the computed objects, under those numbers
    parents: Mapping[int, int]

    @cached_property
    def places(self) -> dict[int, int]:
        """For an index into the collection, that into the lists."""
        return {index: place for place, index in enumerate(self.series.images)}


def follow(
    job: Job,
    settings: Linking,
    series: Series,
    images: Collection,
    labels: Sequence[NDArray],
    diameter: float,
    corrections: Corrections,
) -> Lineage:
    """`labels` run from 1 without gaps. They and `corrections` are for the whole collection."""
    spots = job.map(lambda at: Spots.of(labels[series.images[at]]), len(series.images), share=0)
    # A frame that was left out is a gap like any other.
    blank = Spots.of(np.zeros((1,) * len(images[series.images[0]].shape), int))
    frames = [blank] * (series.frames[-1] + 1)
    pins, reserved = dict[Node, int](), set[int]()
    for index, time, own in zip(series.images, series.frames, spots, strict=True):
        if len(own) > MOST_OBJECTS:
            raise InputError(
                f"{images[index].name} has {len(own):,} objects, and up to {MOST_OBJECTS:,} can be "
                "tracked. Set tracks.link to off, or crop the images."
            )
        frames[time] = replace(own, centres=own.centres * images[index].placement.scale / diameter)
        if correction := corrections[index]:
            seen = set(np.unique(correction.outlines().labels).tolist()) - {0}
            numbers = twins(labels[index], corrected_labels(labels[index], correction))[1:].tolist()
            pins |= {(time, row): at for row, at in enumerate(numbers) if at in seen}
            reserved |= seen

    choices = (settings.longest_step / diameter or None, settings.longest_gap, settings.divisions)
    earlier, mothers = job.call(lambda: link(frames, *choices), share=0)
    numbers = track_numbers(list(map(len, frames)), earlier, pins, reserved)
    pairs = ((numbers[a[0]][a[1]], numbers[b[0]][b[1]]) for a, b in mothers.items())
    kept = [numbers[time] for time in series.frames]
    return Lineage(
        series,
        [np.r_[0, own].astype(np.int32) for own in kept],
        [replace(own, labels=at.astype(np.intp)) for own, at in zip(spots, kept, strict=True)],
        {int(daughter): int(mother) for daughter, mother in pairs if daughter != mother},
    )


def twins(labels: NDArray, others: NDArray) -> NDArray:
    """For each number in `labels`, that in `others` of what is mostly the same object, or 0."""
    best, ious = overlaps(of_labels(labels), others)
    found = np.zeros(labels.max() + 1, int)
    found[np.unique(labels[labels > 0])] = best * (ious > 0.5)
    return found


def spots_on_view(
    lineage: Lineage, index: int, labels: Sequence[NDArray], correction: Correction | None
) -> Spots:
    place = lineage.places[index]
    if correction is None:
        return lineage.spots[place]
    return Spots.of(corrected_labels(lineage.numbers[place][labels[index]], correction))


def parents_of(lineage: Lineage, numbers: NDArray) -> NDArray[np.int64]:
    return np.array([lineage.parents.get(number, 0) for number in numbers.tolist()], np.int64)


def track_table(lineage: Lineage, images: Collection, spots: Sequence[Spots]) -> Table:
    """A row for each track. `spots` are those of the series' images."""
    first = images[lineage.series.images[0]]
    rows = joined(
        [
            {"label": own.labels, "frame": np.full(len(own), frame), "place": own.centres}
            for own, frame in zip(spots, lineage.series.frames, strict=True)
        ]
    )
    order = np.argsort(rows["label"], kind="stable")
    frames, places = rows["frame"][order], rows["place"][order] * first.placement.scale
    labels, starts, counts = np.unique(rows["label"][order], return_index=True, return_counts=True)
    ends = starts + counts - 1
    way = np.r_[0, np.linalg.norm(np.diff(places, axis=0), axis=1).cumsum()]
    length, span = way[ends] - way[starts], frames[ends] - frames[starts]
    duration = np.where(span > 0, span * (first.origin.interval or 1), np.nan)
    texts = {"first_image": first.name, **dict(first.about), "unit": first.placement.stated_unit}
    texts["time_unit"] = "second" if first.origin.interval else "frame"
    return {name: np.full(len(labels), text, object) for name, text in texts.items()} | {
        "label": labels,
        "parent": parents_of(lineage, labels),
        "first_frame": frames[starts],
        "last_frame": frames[ends],
        "frames": counts,
        "path_length": length,
        "displacement": np.linalg.norm(places[ends] - places[starts], axis=1),
        "mean_speed": length / duration,
    }
