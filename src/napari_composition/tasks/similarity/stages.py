"""The stages of similarity, and their layers."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from ...compose.explanation import rebuilt
from ...compose.stages import puzzle_view, rarity_view
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...pipeline.contact_sheet import contact_sheet
from ...pipeline.inputs import IMAGES
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, Figure, Planes, View
from . import savings
from .inputs import QUERY
from .savings import highest

_PUZZLE_REFERENCES, _SHEET_REFERENCES = 10, 199


def puzzle_of(values: Values) -> NDArray[np.uint8]:
    best = values[SAVINGS].ranking[:_PUZZLE_REFERENCES]
    fields = [field for number in best for field in values[REGIONS][number]]
    gains = [gain for number in best for gain in values[SAVINGS].gains[number]]
    return rebuilt(values[COPIES], values[QUERY], fields, gains)


def sheet_of(values: Values) -> NDArray[np.uint8]:
    images, copies, saved = values[IMAGES], values[COPIES], values[SAVINGS]
    best = saved.ranking[:_SHEET_REFERENCES]
    order = [saved.query, *saved.indices(best)]
    labels = ["query", *(f"{bits:.0f} bits" for bits in saved.scores[best])]
    captions = [f"{label}: {images[at].name}" for label, at in zip(labels, order, strict=True)]
    return contact_sheet(lambda n: copies[order[n]], [images[at].shape for at in order], captions)


def bits_view(draw: Callable[[int], NDArray], best: NDArray) -> Planes:
    heat = {"colormap": "inferno", "contrast_limits": (0, float(best.max()) + 1), "opacity": 0.65}
    tip = "Bright where a piece of a reference describes the query much better than chance."
    return Planes("bits saved", "image", draw, heat, visible=True, tip=tip)


def _at_matches(values: Values, index: int, cells: Iterable[NDArray]) -> NDArray:
    """Carries a value for each cell of a reference's fields from the query to that reference."""
    target = values[DESCRIPTORS][index]
    landed = np.zeros(len(target.vectors), np.float32)
    for field, own in zip(values[REGIONS][index - (index > values[QUERY])], cells, strict=True):
        np.maximum.at(landed, field.rows, own.ravel())
    return highest([target.on_grid(landed, level)[0] for level in range(len(target.shapes))])


def _show_rarity(values: Values) -> list[View]:
    query, rarity = values[QUERY], values[RARITY]
    grid = values[DESCRIPTORS][query].on_grid(rarity)[0]
    return [rarity_view(lambda index: grid * (index == query), float(rarity.mean()))]


def _show_regions(values: Values) -> list[View]:
    query, fields = values[QUERY], values[REGIONS]

    def shares(number: int) -> list[NDArray]:
        sizes = [one.region_sizes().reshape(one.regions.shape[1:]) for one in fields[number]]
        return [np.sqrt(each / each.size, dtype=np.float32) for each in sizes]

    def draw(index: int) -> NDArray:
        if index == query:
            return highest([highest(shares(number)) for number in range(len(fields))])
        return _at_matches(values, index, shares(index - (index > query)))

    tip = "Bright where the query and a reference share a large region, whether rare or not."
    return [Planes("regions", "image", draw, HEAT, tip=tip)]


def _show_savings(values: Values) -> list[View]:
    query, saved = values[QUERY], values[SAVINGS]
    best, blank = saved.best[0], np.zeros((1, 1, 3), np.uint8)

    def draw(index: int) -> NDArray[np.float32]:
        if index == query:
            return best
        return _at_matches(values, index, saved.gains[index - (index > query)])

    tip = "The query, then the references with their bits, the most similar first."
    return [
        Figure("ranking", lambda: sheet_of(values), {"rgb": True}, tip=tip),
        puzzle_view(lambda index: puzzle_of(values) if index == query else blank),
        bits_view(draw, best),
    ]


RARITY = Stage("rarity", "Rarity", savings.chance, (DESCRIPTORS, QUERY), _show_rarity, 0.1)
REGIONS = Stage("regions", "Shared regions", savings.search, (DESCRIPTORS, QUERY), _show_regions)
_SAVING_NEEDS = (COPIES, DESCRIPTORS, QUERY, RARITY, REGIONS)
SAVINGS = Stage("savings", "Savings", savings.save, _SAVING_NEEDS, _show_savings, 0.2)
