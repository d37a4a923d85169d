"""Which images of a collection came from one stack, and which follow each other in time."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .item import Collection, Origin


class Series(NamedTuple):
    """Images of one scene, in order of time."""

    images: tuple[int, ...]  # indices into the collection
    frames: tuple[int, ...]  # their places on the time axis. Some may have been left out
    is_stated: bool  # that axis is called T


def stacks_in(images: Collection) -> list[dict[int, int]]:
    """For each stack, the index in `images` of each plane that is there."""
    found: dict[Origin, list[dict[int, int]]] = {}
    for index, item in enumerate(images):
        if (origin := item.origin).count > 1 and not item.rate:
            start = replace(origin, index=origin.index - origin.plane, plane=0)
            alike = found.setdefault(start, [{}])
            if origin.plane in alike[-1]:  # another array of the same name and shape
                alike.append({})
            alike[-1][origin.plane] = index
    return [planes for alike in found.values() for planes in alike]


def series_in(images: Collection) -> tuple[Series, ...]:
    """A stack without a T axis runs along its first. Single images make one series together."""
    stacks = stacks_in(images)
    found = [series for planes in stacks for series in _along_time(images, planes)]
    singles = sorted({*range(len(images))} - {at for planes in stacks for at in planes.values()})
    found.append(Series(tuple(singles), tuple(range(len(singles))), False))
    return tuple(series for series in found if len(series.images) > 1)


def _along_time(images: Collection, planes: dict[int, int]) -> list[Series]:
    origin = images[next(iter(planes.values()))].origin
    letters = origin.lead_axes
    long = [axis for axis, size in enumerate(origin.lead) if size > 1]
    axis = next((at for at in long if letters[at] == "T"), long[0])
    scenes: dict[tuple[int, ...], dict[int, int]] = {}
    for plane in sorted(planes):
        place = [int(at) for at in np.unravel_index(plane, origin.lead)]
        frame = place.pop(axis)
        scenes.setdefault(tuple(place), {})[frame] = planes[plane]
    return [Series((*own.values(),), (*own,), letters[axis] == "T") for own in scenes.values()]
