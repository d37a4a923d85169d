"""The last stage: each image's objects, filtered and numbered."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Lazy, picked
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.corrections import Corrections
from ...images.item import Collection, Item
from ...images.series import Series
from .comparing import Compared, Polled, Soups, final_pools
from .engine.affinities import Likes
from .engine.examples import Marked
from .engine.sizing import Sizing
from .engine.soup import CandidateSoup, Pool
from .found import FoundObjects, chosen_objects
from .inputs import ImageMarks, MarkedLabels
from .settings import Linking, Selection
from .sizes import WORKING_BYTES, Sizings, Surveyed
from .table import Table, conditions_in, measure_objects, meeting, values_of
from .tiles import Searched
from .tiling.tracks import follow_large
from .tracking.lineage import Lineage, follow


class Numbered(Lazy[FoundObjects]):
    """Each image's objects, and the lineage of those images that are part of a time-lapse."""

    def __init__(
        self, found: Sequence[FoundObjects], lineages: Sequence[Lineage], most: int
    ) -> None:
        super().__init__(found.__getitem__, len(found))
        self.labels = Lazy(lambda index: found[index].labels, len(found))
        self.lineages = lineages
        self.lineage_of = {index: own for own in lineages for index in own.series.images}
        # The largest number that any object is shown under.
        self.largest = max([most, *(int(at.max()) for own in lineages for at in own.numbers)])

    def numbers(self, index: int) -> NDArray[np.int32]:
        """For each of an image's labels, 0 included, the number that it is shown under."""
        if own := self.lineage_of.get(index):
            return own.numbers[own.places[index]]
        return np.arange(len(self[index].chances) + 1, dtype=np.int32)

    def picture(self, index: int) -> Any:
        labels = self.labels[index]
        if index not in self.lineage_of:
            return labels
        numbers = self.numbers(index)
        return numbers[labels] if isinstance(labels, np.ndarray) else labels.renumbered(numbers[1:])


def choose(
    job: Job,
    settings: Selection,
    images: Collection,
    surveyed: Surveyed,
    sizings: Sizings,
    soups: Soups,
    compared: Compared,
    votes: Polled | None,
    searched: Searched,
    shown: ImageMarks,
    linking: Linking,
    series: Sequence[Series],
    corrections: Corrections,
) -> Numbered:
    tracked = [at for at in series if linking.takes(at)]
    work = partial(_objects_of, likes=compared.likes, keep=settings.keep)
    pools = final_pools(compared, votes)
    columns = surveyed.channels, sizings, soups, pools, compared.marks, shown, searched
    preview = None if tracked or searched.searches else ("objects", attrgetter("labels"))
    found: SpooledList[FoundObjects] = SpooledList(len(images))
    options: Any = {"preview": preview, "at_once": at_once(images, WORKING_BYTES)}
    most = 0
    for index, one in job.each(work, images, *columns, stays=bool(searched.searches), **options):
        found.store(index, one)
        most = max(most, len(one.chances))
    labels = Lazy(lambda index: found[index].labels, len(found))
    lineages = []
    for own in tracked:
        diameter = float(np.median([sizings[index].diameter for index in own.images]))
        is_large = any(item.is_large for item in picked(images, own.images))
        how = follow_large if is_large else follow
        lineages.append(how(job, linking, own, images, labels, diameter, corrections))
    return Numbered(found, lineages, most)


def _objects_of(
    item: Item,
    channels: list[int],
    sought: Sizing,
    own: CandidateSoup,
    pool: Pool,
    marked: Marked,
    shown: MarkedLabels | None,
    tiled: FoundObjects | None,
    likes: Likes,
    keep: str,
) -> FoundObjects:
    if tiled:
        found = _filtered(tiled, tiled.table, keep)
        return found if item.is_large else replace(found, labels=np.asarray(found.labels))
    values, outlines = values_of(item), None if shown is None else shown.labels
    found = chosen_objects(values[..., channels], sought, own, pool, marked, outlines, likes)
    return _filtered(found, measure_objects(found.labels, values, item), keep) if keep else found


def _filtered(found: FoundObjects, table: Table, keep: str) -> FoundObjects:
    if not (conditions := conditions_in(keep)):
        return found
    table = table | {"confidence": found.chances}
    kept = meeting(table, conditions)
    dropped = {name: column[~kept] for name, column in table.items()}
    return replace(found.rows(np.flatnonzero(kept)), dropped=dropped)
