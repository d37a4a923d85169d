"""The files that the images came from, for programs that lay outlines over those files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...images.axes import IN_IMAGE
from ...images.item import Item
from ...images.orientation import as_stored
from ...images.sparse_labels import pieces_in
from .dataset import Dataset, Image, Region, regions, safe_names

Place = list[tuple[str, int, int]]  # each axis that has several planes: letter, index and length


def by_source(dataset: Dataset) -> dict[str, list[Image]]:
    """The images of each stack or video, under a name for its file. A stage position is a stack."""
    groups: dict[Any, tuple[str, list[Image]]] = {}
    seen: Counter[Any] = Counter()
    for image in dataset.images:
        item, origin = image.item, image.item.origin
        positions = tuple(f"_p{at}" for letter, at, _ in _place(item) if letter == "P")
        stem = origin.stem.removesuffix(".ome") + "".join(positions)
        seen[origin] += 1  # two arrays may have one name and shape
        key = replace(origin, index=origin.index - origin.plane, plane=0), positions, seen[origin]
        groups.setdefault(key, (stem if origin.count > 1 else item.stem, []))[1].append(image)
    stems = safe_names(dataset.images[0].item, [stem for stem, _ in groups.values()])
    return {stem: images for stem, (_, images) in zip(stems, groups.values(), strict=True)}


def placed_regions(dataset: Dataset, image: Image) -> Iterator[tuple[Place, Region]]:
    """As the file stores its pixels, since ImageJ and QuPath do not turn a picture by its EXIF."""
    if image.item.is_large and image.item.origin.orientation == 1:
        for number, box, mask in pieces_in(dataset.large_labels(image)):
            planes = mask.reshape(-1, *mask.shape[-2:]).view(np.uint8)
            for z, plane in enumerate(planes, box[0].start * image.item.is_volume):
                place = [axis for axis in _place(image.item, z) if axis[0] != "P"]
                for _, top, left, own in regions(plane):
                    yield place, Region(number, top + box[-2].start, left + box[-1].start, own)
        return
    for z, labels in enumerate(dataset.planes(image)):
        place = [axis for axis in _place(image.item, z) if axis[0] != "P"]
        for region in regions(as_stored(labels, image.item.origin.orientation)):
            yield place, region


def flat_index(place: Place) -> int:
    """The plane's number, from 0, if those axes are taken as one."""
    index = 0
    for _, at, length in place:
        index = index * length + at
    return index


def _place(item: Item, z: int = 0) -> Place:
    origin = item.origin
    counted = iter(np.unravel_index(origin.plane, origin.lead))
    place = []
    for axis, (letter, length) in enumerate(zip(origin.axes, origin.shape, strict=True)):
        if letter == "Z" and origin.is_volume:
            place.append((letter, z, length))
        elif letter not in IN_IMAGE:
            place.append((letter, int(next(counted)), length))
        elif letter == "C" and axis < origin.axes.index("Y"):
            place.append((letter, 0, length))
    return [axis for axis in place if axis[2] > 1]
