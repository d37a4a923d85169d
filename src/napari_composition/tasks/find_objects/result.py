"""What `find_objects` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...common.errors import InputError
from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.memory import at_once, listed
from ...formats.tables import Columns, joined
from ...images.item import Item
from ...pipeline.contact_sheet import contact_sheet
from ...runs.correctable import Correctable
from .engine.filters import nearest
from .engine.grid import MARGIN, unframed
from .pictures import outlined_objects
from .stages import AFFINITIES, CHANNELS, CONSENSUS, OBJECTS, SIZE, SOUP, final_pools
from .table import Table, measure_objects, values_of

_MEASURING_BYTES = 24  # a pixel


@dataclass(frozen=True)
class Like:
    """An object that resembles another. The smaller its `distance`, the more it does."""

    image: int
    label: int
    distance: float


@dataclass(frozen=True)
class Rival:
    """A candidate of the soup. `mask` covers the `box`, which has a slice for each spatial axis."""

    chance: float
    box: tuple[slice, ...]
    mask: NDArray[np.bool_] = field(repr=False)


@dataclass(frozen=True)
class Reasons:
    """The `label` at a point (0 for none), its likes, and the candidates there, best first."""

    label: int
    likes: list[Like]
    rivals: list[Rival]


class ObjectsFound(Correctable):
    """The objects in each image or volume. Lists have one entry an image."""

    listed_as: ClassVar = {"labels": "labels"}

    @cached_property
    def labels(self) -> list[NDArray[np.int32]]:
        """At each image's size: its objects, numbered from 1, and 0 elsewhere."""
        return listed(Lazy(self.objects, len(self.images)), self.images, 4, "objects")

    def objects(self, index: int) -> NDArray[np.int32]:
        """One of `labels`, without the memory that all of them take."""
        return self._picture("labels", index)

    @property
    def counts(self) -> list[int]:
        """The number of objects in each image."""
        return Job().map(lambda index: count_of(self.objects(index)), len(self.images))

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
        if not any(counts):
            return f"No objects{where}."
        most = int(np.argmax(counts))
        size = f"{np.median(np.array(self.diameters)[np.array(counts) > 0]):.3g} {unit or 'unit'}s"
        channels = f" in {', '.join(self.channels[most])}" * (len(self.images[most].channels) > 1)
        objects = f"{sum(counts):,} object{'s' * (sum(counts) != 1)}"
        return f"{objects}{where}: {self.polarities[most]}{channels}, about {size} across."

    def measurements(self) -> Table:
        """A row for each object, as columns that `pandas.DataFrame` takes."""
        most = at_once(self.images, _MEASURING_BYTES)
        return joined(Job().map(self.measurements_of, len(self.images), at_once=most))

    def measurements_of(self, index: int, labels: NDArray | None = None) -> Table:
        """The rows of one image, or those of other `labels` on it."""
        item, found = self.images[index], self.values[OBJECTS][index]
        labels = self.objects(index) if labels is None else labels
        table = measure_objects(labels, values_of(item), item)
        if (correction := self.corrections[index]) is None:
            chances = np.append(found.chances, 1).take(table["label"] - 1, mode="clip")
        else:  # the numbers are the user's, and what they drew is as certain as an example
            is_own = (correction.owners() > 0) | correction.is_accepted
            by_pixel = np.where(is_own, 1, np.r_[1, found.chances][found.labels])
            chances = np.array(ndimage.mean(by_pixel, labels, table["label"]))
        return named_rows(table, item) | {"confidence": chances.astype(float).round(3)}

    def filtered_out(self, index: int) -> Table:
        """The rows of those objects of one image that fail `objects.keep`, if that is set."""
        return self.values[OBJECTS][index].dropped

    def table(self) -> Columns:
        """A row for each image: its count, and what was looked for in it."""
        return {
            "image": self.names,
            "count": self.counts,
            "diameter": np.array(self.diameters),
            "unit": [item.placement.stated_unit for item in self.images],
            "polarity": self.polarities,
            "channels": [", ".join(names) for names in self.channels],
            "accepted": self.accepted,
        }

    def explain(self, index: int, point: Sequence[float], most: int = 6) -> Reasons:
        """Why there is an object at a ([depth,] row, column) of one image, or why there is none."""
        shape, pixel = self.images[index].shape, tuple(round(at) for at in point)
        if len(pixel) != len(shape) or min(pixel) < 0 or not np.less(pixel, shape).all():
            raise InputError(f"The point {point} lies outside the image, whose shape is {shape}.")
        label = int(self._found(index)[pixel])
        return Reasons(label, self._likes(index, label, most), self._rivals(index, pixel, most))

    def _found(self, index: int) -> NDArray[np.int32]:
        return self.values[OBJECTS][index].labels.copy()  # the stage's own may be used again

    def _likes(self, index: int, label: int, most: int) -> list[Like]:
        if not label:
            return []
        own, likes = self.values[OBJECTS][index].traits[label - 1], []
        for image in {index, *self.values[AFFINITIES].teachers}:
            distances = np.linalg.norm(self.values[OBJECTS][image].traits - own, axis=1)
            likes += [
                Like(image, int(at) + 1, float(distances[at]))
                for at in np.argsort(distances)[: most + 1]
                if np.isfinite(distances[at]) and (image, at + 1) != (index, label)
            ]
        return sorted(likes, key=attrgetter("distance", "image", "label"))[:most]

    def _rivals(self, index: int, pixel: tuple[int, ...], most: int) -> list[Rival]:
        grid, shape = self.values[SOUP][index].grid, self.images[index].shape
        pool = final_pools(self.values[AFFINITIES], self.values[CONSENSUS])[index]
        zoom = np.divide(unframed(grid.signal).shape, shape)
        held = pool.regions.holding(((np.add(pixel, 0.5) * zoom).astype(int) + MARGIN) @ grid.steps)
        rivals = []
        for at in held[np.argsort(-pool.odds[held])][:most]:
            places = np.array(np.unravel_index(pool.regions[at], grid.shape)) - MARGIN
            start, stop = places.min(1), places.max(1) + 1
            mask = np.zeros(stop - start, bool)
            mask[tuple(places - start[:, None])] = True
            low, high = np.floor(start / zoom).astype(int), np.ceil(stop / zoom).astype(int)
            box = tuple(map(slice, low.tolist(), np.minimum(high, shape).tolist()))
            mask = nearest(mask, tuple(side.stop - side.start for side in box))
            rivals.append(Rival(float(pool.chances[at]), box, mask))
        return rivals

    def _overview(self) -> NDArray[np.uint8]:
        def draw(index: int) -> NDArray[np.uint8]:
            item = self.images[index]
            return outlined_objects(item, values_of(item), self.objects(index))

        captions = [f"{count}: {name}" for count, name in zip(self.counts, self.names, strict=True)]
        return contact_sheet(draw, [item.shape[-2:] for item in self.images], captions)


def named_rows(table: Table, item: Item) -> Table:
    about = {"image": item.name, "unit": item.placement.stated_unit}
    count = len(table["label"])
    return {name: np.full(count, text, object) for name, text in about.items()} | table


def count_of(labels: NDArray) -> int:
    return int(np.count_nonzero(np.bincount(labels.ravel())[1:]))
