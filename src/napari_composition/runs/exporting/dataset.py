"""A result as every format sees it: planes with numbered objects, each of one class."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label

from ...common.errors import InputError
from ...execution.job import Job
from ...execution.memory import at_once
from ...formats.names import file_stems
from ...images.item import Item
from ...images.limits import MAX_PIXELS
from ...pipeline.corrections import correctable
from .tables import CLUSTERS, MEASUREMENTS, has_table, rows_of

Value = TypeVar("Value")
_WORKING_BYTES = 60  # a pixel


class Region(NamedTuple):
    """One object on one plane. Its `mask` covers its bounding box."""

    label: int
    top: int
    left: int
    mask: NDArray[np.bool_]


@dataclass(frozen=True)
class Image:
    """An image or a volume of the run."""

    index: int
    item: Item
    category: int  # the place of its objects' class in `Dataset.classes`
    stems: list[str]  # names the files of each plane


class Dataset:
    def __init__(self, result: Any, classes: Any = None) -> None:
        self.result, clusters = result, clusters_of(result)
        names = _named(default_classes(result), classes)
        self.classes = list(dict.fromkeys(names))  # clusters of one name are one class
        self.class_stems = safe_names(result.images[0], self.classes)
        # Segment at a point says nothing of its other images, so they must not pass for empty.
        only = result.values.by_name.get("index")
        kept = [at for at, own in enumerate(result.corrections) if own or only in (None, at)]
        stems = file_stems(result.images)
        planes = [_plane_names(stems[at], result.images[at]) for at in kept]
        free = iter(safe_names(result.images[0], [name for own in planes for name in own]))
        self.images = [
            Image(
                at, result.images[at], self.classes.index(names[clusters[at]]),
                list(islice(free, len(own))),
            )
            for at, own in zip(kept, planes, strict=True)
        ]  # fmt: skip

    def planes(self, image: Image) -> NDArray:
        """(planes, H, W) labels. Where no table numbers the objects, each connected part is one."""
        if (item := image.item).is_large:
            if math.prod(item.shape) > MAX_PIXELS:
                raise InputError(
                    f"{item.name} is too large for this format. Try geojson or imagej."
                )
            return np.asarray(self.large_labels(image)).reshape(-1, *item.shape[-2:])
        labels = self.result.outlines(image.index).labels
        labels = labels if has_table(self.result, MEASUREMENTS) else label(labels)
        return labels.reshape(-1, *labels.shape[-2:])

    def large_labels(self, image: Image) -> Any:
        return correctable(self.result.views)["labels"].draw(image.index)

    def map(self, work: Callable[[Image], Value]) -> list[Value]:
        most = at_once(self.result.images, _WORKING_BYTES)
        return Job().map(lambda at: work(self.images[at]), len(self.images), at_once=most)


def regions(labels: NDArray) -> Iterator[Region]:
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box:
            yield Region(number, box[0].start, box[1].start, labels[box] == number)


def clusters_of(result: Any) -> list[int]:
    """Each image's cluster, which is 0 in tasks that have none."""
    if not has_table(result, CLUSTERS):
        return [0] * len(result.images)
    rows = list(rows_of(result, CLUSTERS))
    # A spreadsheet may have sorted the rows, and names that look like formulas have a quote.
    found: dict[str, list[str]] = {}
    for row in reversed(rows):
        found.setdefault(str(row.get("image")).lstrip("'"), []).append(str(row.get("cluster")))
    cells = [(found.get(name.lstrip("'")) or [""]).pop() for name in result.names]
    if not all(cell.isdecimal() and int(cell) < len(cells) for cell in cells):
        raise InputError(f"The run's {CLUSTERS} is missing, or lacks the cluster of an image.")
    return list(map(int, cells))


def default_classes(result: Any) -> list[str]:
    """One name, or one for each cluster."""
    if not has_table(result, CLUSTERS):
        return ["object"]
    return [f"cluster_{number}" for number in range(max(clusters_of(result)) + 1)]


def _named(defaults: list[str], given: Any) -> list[str]:
    if given is None:
        return defaults
    if isinstance(given, Mapping):
        if strange := [key for key in given if key not in range(len(defaults))]:
            raise InputError(f"There is no class {strange[0]!r}, only 0 to {len(defaults) - 1}.")
        given = [given.get(number, name) for number, name in enumerate(defaults)]
    names = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if len(names) != len(defaults):
        raise InputError(
            f"Give {len(defaults)} class name(s), for {', '.join(defaults)}, not {len(names)}."
        )
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"Each class needs a name in letters, but they are {names}.")
    return list(map(str, names))


def _plane_names(stem: str, item: Item) -> list[str]:
    return [f"{stem}_z{z:03d}" for z in range(item.shape[0])] if item.is_volume else [stem]


def safe_names(like: Item, names: Sequence[str]) -> list[str]:
    """The names as those of files or folders."""
    return file_stems(tuple(replace(like, name=name, stem=name) for name in names))
