"""What each stage has to show."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...images.corrections import Corrections
from ...images.item import Collection
from ...images.levels import ends_of
from ...pipeline.views import HEAT, MASK_COLOURS, OBJECT_COLOUR, Marks, Planes, View
from . import pictures
from .choosing import Numbered
from .comparing import Compared, Polled, Soups
from .inputs import Region, region_of
from .settings import Likeness
from .sizes import Sizings, Surveyed
from .table import Table, values_of
from .tiling import on_demand
from .tiling.search import Look, Search, contrast_of
from .tracking.lineage import parents_of, spots_on_view


def signal(images: Collection, surveyed: Surveyed) -> list[View]:
    def draw(index: int) -> Any:
        item, channels, used = images[index], surveyed.channels[index], surveyed.votes[index].used
        if overview := surveyed.overviews[index]:
            return on_demand.signal(item, channels, overview, used)
        return pictures.cleaned_signal(values_of(item)[..., channels], used)

    tip = "The mean of the channels that hold more than noise, without hot pixels and padding."
    return [Planes("signal", "image", draw, {"contrast_limits": (0, 1)}, tip=tip)]


def size(images: Collection, sizings: Sizings) -> list[View]:
    def draw(index: int) -> Any:
        rings = pictures.rings_on_demand if images[index].is_tiled else pictures.rings
        return rings(images[index].shape, sizings[index])

    tip = "Rings of the diameter that is looked for. If they do not fit your objects, set it."
    return [Planes("size", "labels", draw, {"colormap": MASK_COLOURS, "opacity": 1}, tip=tip)]


def soup(images: Collection, soups: Soups) -> list[View]:
    def look(index: int) -> Look:
        return Look(own := soups[index], own.pool, None)

    tip = "The outlines of all candidates. Brighter ones have a clearer contour."
    draw = _drawer(images, soups, look, lambda own: pictures.outlines(own.soup))
    return [Planes("soup", "image", draw, HEAT, tip=tip)]


def affinities(
    images: Collection, soups: Soups, likeness: Likeness, compared: Compared
) -> list[View]:
    draw = _drawer(
        images,
        soups,
        lambda index: Look(soups[index], compared.pools[index], None),
        lambda own: pictures.best_chances(own.soup, own.pool),
        compared.likes,
        likeness.recurrence,
    )
    tip = "The chance of the best candidate at each place, once its likes have been counted."
    return [Planes("affinities", "image", draw, HEAT, tip=tip)]


def consensus(
    images: Collection, soups: Soups, likeness: Likeness, compared: Compared, polled: Polled | None
) -> list[View]:
    if polled is None:
        return []

    def look(index: int) -> Look:
        return Look(soups[index], (own := polled[index]).pool, own)

    learnt = compared.likes, likeness.recurrence, polled.voters
    draw = _drawer(images, soups, look, lambda own: pictures.votes(own.votes), *learnt)
    tip = "The votes of the surest objects on each pixel. It is brightest in an object's middle."
    return [Planes("consensus", "image", draw, HEAT, tip=tip)]


def region(images: Collection, numbers: Region) -> list[View]:
    def draw(index: int) -> tuple[NDArray, Table]:
        start, stop = ends_of(region_of(images[index], numbers))
        (top, left), (bottom, right) = start[-2:] - 0.5, stop[-2:] - 0.5
        corners = [(top, left), (top, right), (bottom, right), (bottom, left), (top, left)]
        depths = [(at,) for at in range(start[0], stop[0])] if len(start) == 3 else [()]
        sides = np.array([((*z, *a), (*z, *b)) for z in depths for a, b in pairwise(corners)])
        sides[:, 1] -= sides[:, 0]
        return sides, {}

    colour = "#{:02x}{:02x}{:02x}".format(*OBJECT_COLOUR)
    style = {"edge_color": colour, "edge_width": 2, "opacity": 0.5, "vector_style": "line"}
    tip = "Objects were looked for only within this frame."
    return [Marks("region", "vectors", draw, style, True, tip)] * bool(numbers)


def objects(found: Numbered) -> list[View]:
    tip = "Each object under its own number, as in the table."
    about: dict[str, Any] = {"tip": tip, "role": "labels", "largest": found.largest}
    return [Planes("objects", "labels", found.picture, {"opacity": 0.5}, True, **about)]


def tracks(images: Collection, found: Numbered, corrections: Corrections) -> list[View]:
    def draw(index: int) -> tuple[NDArray, Table]:
        if (own := found.lineage_of.get(index)) is None:
            places, labels = np.zeros((0, len(images[index].shape))), np.zeros(0, int)
            return places, dict.fromkeys(("label", "track", "parent_track"), labels)
        spots = spots_on_view(own, index, found.labels, corrections[index])
        # Each series counts from 1, but the layer holds them all.
        count, place = len(found.lineages), found.lineages.index(own)
        pair = spots.labels, parents_of(own, spots.labels)
        track, parent = (np.where(at, (at - 1) * count + place + 1, 0) for at in pair)
        return spots.centres, {"label": spots.labels, "track": track, "parent_track": parent}

    tip = "The path of each object's centre. A daughter's path begins at her mother's."
    return [Marks("tracks", "tracks", draw, visible=True, tip=tip)] * bool(found.lineages)


def _drawer(
    images: Collection,
    soups: Soups,
    look: Callable[[int], Look],
    draw: Callable[[Any], NDArray],
    *learnt: Any,
) -> Callable[[int], Any]:
    """`learnt` is what a tile's `Search` takes, up to this stage."""

    @lru_cache(2)
    def lazy(index: int) -> Any:
        own, tiling, sample = look(index), soups.tilings[index], soups.samples[index]
        assert tiling and sample
        search = Search(tiling, contrast_of(own.soup.grid), *learnt)
        return on_demand.stage_picture(images[index], search, sample, own, draw)

    return lambda index: lazy(index) if soups.tilings[index] else draw(look(index))
