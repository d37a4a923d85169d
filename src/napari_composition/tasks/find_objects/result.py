"""What `find_objects` returns."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.lazy import Lazy, picked
from ...execution.job import Job
from ...execution.memory import at_once, listed
from ...formats.tables import Columns, joined, naming
from ...images.axes import Window
from ...images.corrections import Click, Correction, Outlines
from ...images.item import Item
from ...pipeline.contact_sheet import contact_sheet
from ...runs.correctable import Correctable
from .comparing import final_pools
from .inputs import REGION, region_of
from .pictures import close_up, outlined_objects
from .reasons import Like, Pixel, Reasons, rivals_at
from .stages import AFFINITIES, CHANNELS, CONSENSUS, OBJECTS, SIZE
from .table import Table, measure_objects, values_of
from .tracking.lineage import Lineage, parents_of, spots_on_view, track_table, twins

_MEASURING_BYTES = 24  # a pixel
_MOST_RIVALS, _MOST_TAKEN = 24, 0.3  # for a click; the latter is a share of a rival


class ObjectsFound(Correctable):
    """The objects in each image or volume. Lists have one entry an image."""

    listed_as: ClassVar = {"labels": "labels"}

    @cached_property
    def labels(self) -> list[NDArray[np.int32]]:
        """At each image's size: its objects, numbered from 1, and 0 elsewhere.

        Those of an image of over 64 megapixels are drawn on demand: slice them, as an array.
        """
        return listed(Lazy(self.objects, len(self.images)), self.images, 4, "objects")

    def objects(self, index: int) -> NDArray[np.int32]:
        """One of `labels`, without the memory that all of them take."""
        if self.images[index].is_large:
            return self.values[OBJECTS].picture(range(len(self.images))[index])
        return self._picture("labels", index)

    @property
    def counts(self) -> list[int]:
        """The number of objects in each image."""
        if "labels" in vars(self):  # the user may have changed those in place
            return Job().map(self._count, len(self.images))
        return list(self._counts)

    @property
    def diameters(self) -> list[float]:
        """The size that was looked for in each image, in its unit of length."""
        return [sought.diameter for sought in self.values[SIZE]]

    @property
    def polarities(self) -> list[str]:
        """For each image, "bright" or "dark"."""
        return [sought.polarity for sought in self.values[SIZE]]

    @property
    def channels(self) -> list[tuple[str, ...]]:
        """For each image, the names of the channels that the objects were found in."""
        names, chosen = [], self.values[CHANNELS].channels
        for item, own, sought in zip(self.images, chosen, self.values[SIZE], strict=True):
            used = [sought.channel] if sought.channel in sought.used else sought.used
            names.append(tuple(item.channels[own[at]] for at in used))
        return names

    @property
    def summary(self) -> str:
        counts, unit = self.counts, self.images[0].placement.stated_unit
        where = f" in {len(counts)} images" * (len(counts) > 1)
        where += f" in the region {self._region(0)}" * bool(self.values[REGION])
        if not any(counts):
            return f"No objects{where}."
        most = int(np.argmax(counts))
        size = f"{np.median(np.array(self.diameters)[np.array(counts) > 0]):.3g} {unit or 'unit'}s"
        channels = f" in {', '.join(self.channels[most])}" * (len(self.images[most].channels) > 1)
        objects = f"{sum(counts):,} object{'s' * (sum(counts) != 1)}"
        if lineages := self.values[OBJECTS].lineages:
            parents = sum(len(set(own.parents.values())) for own in lineages)
            tracks = len(self.tracks()["label"])
            where += f", on {tracks:,} track{'s' * (tracks != 1)}"
            where += f" with {parents:,} division{'s' * (parents != 1)}" * (parents > 0)
        return f"{objects}{where}: {self.polarities[most]}{channels}, about {size} across."

    def measurements(self) -> Table:
        """A row for each object, as columns that `pandas.DataFrame` takes."""
        most = at_once(self.images, _MEASURING_BYTES)
        return joined(Job().map(self.measurements_of, len(self.images), at_once=most))

    def measurements_of(self, index: int, labels: NDArray | None = None) -> Table:
        """The rows of one image. `labels` spares drawing its objects again."""
        item, found = self.images[index], self.values[OBJECTS][index]
        chances, correction = found.chances, self._correction(index)
        order = np.argsort(numbers := self.values[OBJECTS].numbers(index)[1:])
        if correction or not found.table:
            labels = self.objects(index) if labels is None else labels
            table = measure_objects(labels, values_of(item), item)
        else:
            table = {name: at[order] for name, at in (found.table | {"label": numbers}).items()}
        if correction and labels is not None:
            # The numbers are the user's, and what they drew is as certain as an example.
            chances = np.r_[1, chances][twins(labels, found.labels)]
            chances[labels[(correction.owners() > 0) | correction.is_accepted]] = 1
            chances = chances[table["label"]]
        else:
            chances = chances[order]
        table = named_rows(table, item) | {"confidence": chances.astype(float).round(3)}
        if own := self.values[OBJECTS].lineage_of.get(index):
            frames = np.full(len(chances), own.series.frames[own.places[index]])
            seconds = {"seconds": frames * item.origin.interval} if item.origin.interval else {}
            table |= {"frame": frames, **seconds, "parent": parents_of(own, table["label"])}
        return table

    def tracks(self) -> Table:
        """A row for each track of a time-lapse. Other images have none, and no columns."""
        found = self.values[OBJECTS]

        def table(own: Lineage) -> Table:
            spots = [
                spots_on_view(own, at, found.labels, self._correction(at)) for at in own.places
            ]
            return track_table(own, self.images, spots)

        return joined([table(own) for own in found.lineages])

    def filtered_out(self, index: int) -> Table:
        """The rows of those objects of one image that fail `objects.keep`, if that is set."""
        return self.values[OBJECTS][index].dropped

    def table(self) -> Columns:
        """A row for each image: its count, and what was looked for in it."""
        regions = [*map(self._region, range(len(self.images)))] if self.values[REGION] else []
        return {
            **naming(self.images),
            "count": self.counts,
            "diameter": np.array(self.diameters),
            "unit": [item.placement.stated_unit for item in self.images],
            "polarity": self.polarities,
            "channels": [", ".join(names) for names in self.channels],
            "accepted": self.accepted,
            **({"region": regions} if regions else {}),
        }

    def explain(self, index: int, point: Sequence[float], most: int = 6) -> Reasons:
        """Why there is an object at a ([depth,] row, column) of one image, or why there is none."""
        pixel = self.images[index].pixel_at(point)
        label = int(self.objects(index)[pixel])
        rivals = rivals_at(self.values, index, pixel, most)
        return Reasons(label, self._likes(index, label, most), rivals)

    def accept(self, index: int, accepted: bool = True) -> None:
        if accepted and self.values[REGION] and not self.images[index].is_large:
            raise InputError("Only a region was searched. Run on everything before you accept it.")
        super().accept(index, accepted)

    def _region(self, index: int) -> str:
        window = region_of(self.images[index], self.values[REGION])
        return f"[{', '.join(f'{side.start}:{side.stop}' for side in window)}]"

    def _edit_in_place(self, index: int) -> Correction | None:
        return None if self.images[index].is_large else super()._edit_in_place(index)

    @cached_property
    def _counts(self) -> list[int]:
        return Job().map(self._count, len(self.images))

    def _count(self, index: int) -> int:
        if self._correction(index):
            return count_of(self.objects(index))
        return len(self.values[OBJECTS][index].chances)

    def _correction(self, index: int) -> Correction | None:
        return self._edit_in_place(index) or self.corrections[index]

    def _sureness(self) -> NDArray:
        """The objects' mean chance or, with none, the chance that the best candidate is none."""

        def sureness(index: int) -> float:
            if len(chances := self.values[OBJECTS][index].chances):
                return chances.mean()
            pool = final_pools(self.values[AFFINITIES], self.values[CONSENSUS])[index]
            return 1 - pool.chances.max(initial=0)

        return np.array(Job().map(sureness, len(self.images)))

    def _after_click(self, index: int, before: Outlines, click: Click) -> tuple[str, NDArray]:
        labels = before.labels.copy()
        if not click.is_inside:
            labels[labels == labels[click.point]] = 0
        elif not labels[click.point]:
            box, mask = self._best_new(index, labels, click.point)
            labels[box][mask & (labels[box] == 0)] = self._new_number(index, labels, click.point)
        return "labels", labels

    def _new_number(self, index: int, labels: NDArray, pixel: Pixel) -> int:
        """In a time-lapse: that of a track that is missing here, or else one that none has."""
        if (own := self.values[OBJECTS].lineage_of.get(index)) is None:
            return labels.max() + 1
        place = own.places[index]
        for other in own.series.images[max(place - 1, 0) : place + 2]:
            if self.images[other].shape == labels.shape and (
                (number := self.objects(other)[pixel]) and number not in labels
            ):
                return number
        painted = (at.outlines().labels for at in picked(self.corrections, own.series.images) if at)
        return max(each.max() for each in (*own.numbers, *painted)) + 1

    def _best_new(self, index: int, labels: NDArray, pixel: Pixel) -> tuple[Window, NDArray]:
        """The best outline at a pixel that is mostly free, or else a ball of the usual size."""
        found = self.values[OBJECTS][index].labels
        choices: list[tuple[Window, NDArray]] = (
            [((), found == found[pixel])] if found[pixel] else []
        )
        choices += [(at.box, at.mask) for at in rivals_at(self.values, index, pixel, _MOST_RIVALS)]
        for box, mask in choices:
            if mask.any() and np.mean(labels[box][mask] > 0) < _MOST_TAKEN:
                return box, mask
        sought = self.values[SIZE][index]
        radii = sought.diameter / 2 / np.array(sought.spacing)
        ends = np.maximum(pixel - radii, 0), np.minimum(pixel + radii + 1, labels.shape)
        box = tuple(map(slice, *(end.astype(int).tolist() for end in ends)))
        offsets = (np.moveaxis(np.mgrid[box], 0, -1) - pixel) / radii
        return box, np.square(offsets).sum(-1) <= 1

    def _numbers(self, index: int) -> NDArray:
        """For each of the stage's labels, that of the same object on view, or 0 if it is gone."""
        if self._correction(index):
            return twins(self.values[OBJECTS][index].labels, self.objects(index))
        return self.values[OBJECTS].numbers(index)

    def _likes(self, index: int, label: int, most: int) -> list[Like]:
        """An object that the user drew has none, since it was not compared with anything."""
        if not label or not len(rows := np.flatnonzero(self._numbers(index)[1:] == label)):
            return []
        own, likes = self.values[OBJECTS][index].traits[rows[0]], []
        for image in {index, *self.values[AFFINITIES].teachers}:
            distances = np.linalg.norm(self.values[OBJECTS][image].traits - own, axis=1)
            numbers = self._numbers(image)[1:]
            distances[numbers == 0] = np.inf
            likes += [
                Like(image, int(numbers[at]), float(distances[at]))
                for at in np.argsort(distances)[: most + 1]
                if np.isfinite(distances[at]) and (image, numbers[at]) != (index, label)
            ]
        return sorted(likes, key=attrgetter("distance", "image", "label"))[:most]

    def _overview(self) -> NDArray[np.uint8]:
        def draw(index: int) -> NDArray[np.uint8]:
            item, labels = self.images[index], self.objects(index)
            if not item.is_tiled:
                return outlined_objects(item, values_of(item), labels)
            window = close_up(item, self.values[OBJECTS][index].table, self.diameters[index])
            return outlined_objects(item, values_of(item, window), labels[window])

        captions = [f"{count}: {name}" for count, name in zip(self.counts, self.names, strict=True)]
        return contact_sheet(draw, [item.shape[-2:] for item in self.images], captions)


def named_rows(table: Table, item: Item) -> Table:
    about = {"image": item.name, **dict(item.about), "unit": item.placement.stated_unit}
    count = len(table["label"])
    return {name: np.full(count, text, object) for name, text in about.items()} | table


def count_of(labels: NDArray) -> int:
    return int(np.count_nonzero(np.bincount(labels.ravel())[1:]))
