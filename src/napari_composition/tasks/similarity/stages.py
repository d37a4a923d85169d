"""The stages of similarity, and their layers."""

import numpy as np
from numpy.typing import NDArray

from ...compose.affinity import Affinity
from ...compose.explanation import Composition
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...images.pixels import resize
from ...pipeline.contact_sheet import contact_sheet
from ...pipeline.inputs import IMAGES
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import Figure, Planes, View
from . import savings
from .inputs import QUERY

_PUZZLE_REFERENCES = 10


_SHEET_REFERENCES = 199


def scores_of(values: Values) -> NDArray[np.float64]:
    return np.array([cells.sum() for cells in values[SAVINGS].maps], float)


def ranking_of(values: Values) -> NDArray[np.intp]:
    ranks = np.delete(values[COPIES].order.ranks, values[QUERY])
    return np.lexsort((ranks, -scores_of(values)))


def ranked_images_of(values: Values) -> NDArray[np.intp]:
    ranking = ranking_of(values)
    return ranking + (ranking >= values[QUERY])


def puzzle_of(values: Values) -> NDArray[np.uint8]:
    best = ranking_of(values)[:_PUZZLE_REFERENCES]
    fields = [field for number in best for field in values[REGIONS][number]]
    gains = Affinity([gain for number in best for gain in values[SAVINGS].gains[number]])
    count = len(values[IMAGES])
    return Composition(values[COPIES], [fields] * count, [gains] * count).puzzle(values[QUERY])


def sheet_of(values: Values) -> NDArray[np.uint8]:
    images, copies, query = values[IMAGES], values[COPIES], values[QUERY]
    order = [query, *ranked_images_of(values)[:_SHEET_REFERENCES]]
    labels = ["query", *(f"{bits:.0f} bits" for bits in np.sort(scores_of(values))[::-1])]
    captions = [
        f"{label}: {images[index].name}" for label, index in zip(labels, order, strict=False)
    ]
    return contact_sheet(
        lambda place: copies[order[place]], [images[i].shape for i in order], captions
    )


def _show_savings(values: Values) -> list[View]:
    query, saved, pyramids = values[QUERY], values[SAVINGS], values[DESCRIPTORS]
    best = np.max(saved.maps, 0)[0]

    def draw(index: int) -> NDArray[np.float32]:
        """On the query, where bits are saved. On a reference, the places that save them."""
        if index == query:
            return best
        number, target = index - (index > query), pyramids[index]
        used = np.zeros(len(target.vectors), np.float32)
        for field, gains in zip(values[REGIONS][number], saved.gains[number], strict=True):
            np.maximum.at(used, field.rows, gains.ravel())
        levels = [target.on_grid(used, level)[0] for level in range(len(target.shapes))]
        return np.max([resize(level, levels[0].shape) for level in levels], 0)

    heat = {
        "colormap": "inferno",
        "contrast_limits": (0, max(float(best.max()), 1)),
        "opacity": 0.65,
    }
    blank = np.zeros((1, 1, 3), np.uint8)
    return [
        Figure("ranking", lambda: sheet_of(values), {"rgb": True}),
        Planes(
            "puzzle", "image", lambda i: puzzle_of(values) if i == query else blank, {"rgb": True}
        ),
        Planes("bits saved", "image", draw, heat, visible=True),
    ]


RARITY = Stage("rarity", "Rarity", savings.chance, (DESCRIPTORS, QUERY), lambda _: [], 0.1)
REGIONS = Stage("regions", "Shared regions", savings.search, (DESCRIPTORS, QUERY), lambda _: [])
SAVINGS = Stage(
    "savings",
    "Savings",
    savings.save,
    (DESCRIPTORS, QUERY, RARITY, REGIONS),
    _show_savings,
    0.2,
)
