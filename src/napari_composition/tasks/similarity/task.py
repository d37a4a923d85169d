"""Similarity: its stages, layers and result, and the public call."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ...actions import calls as of_videos
from ...common.errors import InputError
from ...compose.affinity import Affinity
from ...compose.explanation import Composition
from ...descriptors.settings import DescriptorKind
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...execution.progress import ProgressLike
from ...formats.files import write_image
from ...formats.intake import as_collection
from ...formats.tables import write_table
from ...formats.video_lists import is_video
from ...images.axes import axes_for
from ...images.pixels import resize
from ...pipeline.contact_sheet import contact_sheet
from ...pipeline.settings import SettingsLike
from ...pipeline.stages import Stage, Task
from ...pipeline.views import Figure, Planes, View
from ...runs.result import Result
from . import savings
from .settings import SimilaritySettings

Values = Mapping[str, Any]
_PUZZLE_REFERENCES = 10
_SHEET_REFERENCES = 199


class Similarity(Result):
    """`images` holds the query and the references. Other lists count the references alone."""

    layer_files: ClassVar = {"ranking": "overview.png"}

    @cached_property
    def map(self) -> NDArray[np.float32]:
        """The bits saved at each pixel of the query, by the best piece of any reference."""
        shape = self.images[self.values["query"]].shape
        cells = np.max(self.values["savings"].maps, 0)[0]
        stretched = resize(cells, shape)
        return stretched * np.float32(cells.sum() / max(stretched.sum(), 1e-9))

    @property
    def bits(self) -> float:
        """The bits saved by composing the query from all the references: the sum of `map`."""
        return float(np.max(self.values["savings"].maps, 0).sum())

    @property
    def scores(self) -> NDArray[np.float64]:
        """The bits that each reference saves by itself."""
        return _scores(self.values)

    @property
    def ranking(self) -> NDArray[np.intp]:
        """The references' numbers, the most similar first."""
        return _ranking(self.values)

    @property
    def ranked_images(self) -> NDArray[np.intp]:
        """`ranking`, as indices into `images`."""
        return _ranked_images(self.values)

    def puzzle(self) -> NDArray[np.uint8]:
        """The query, rebuilt from pieces of the most similar references, in RGB."""
        return resize(_puzzle(self.values), self.images[self.values["query"]].shape)

    def table(self) -> dict[str, NDArray]:
        names = np.array(self.names, object)[self.ranked_images]
        return {"image": names, "bits": self.scores[self.ranking].round()}

    def write(self, folder: Path) -> None:
        write_table(folder / "ranking.csv", self.table())
        write_image(folder / "savings.tif", self.map, self.images[self.values["query"]])
        write_image(folder / "puzzle.png", self.puzzle())
        write_image(folder / "overview.png", _sheet(self.values))


def _scores(values: Values) -> NDArray[np.float64]:
    return np.array([cells.sum() for cells in values["savings"].maps], float)


def _ranking(values: Values) -> NDArray[np.intp]:
    ranks = np.delete(values["copies"].order.ranks, values["query"])
    return np.lexsort((ranks, -_scores(values)))


def _ranked_images(values: Values) -> NDArray[np.intp]:
    ranking = _ranking(values)
    return ranking + (ranking >= values["query"])


def _puzzle(values: Values) -> NDArray[np.uint8]:
    best = _ranking(values)[:_PUZZLE_REFERENCES]
    visits = [visit for number in best for visit in values["regions"][number]]
    gains = Affinity([gain for number in best for gain in values["savings"].gains[number]])
    count = len(values["images"])
    return Composition(values["copies"], [visits] * count, [gains] * count).puzzle(values["query"])


def _sheet(values: Values) -> NDArray[np.uint8]:
    images, copies, query = values["images"], values["copies"], values["query"]
    order = [query, *_ranked_images(values)[:_SHEET_REFERENCES]]
    labels = ["query", *(f"{bits:.0f} bits" for bits in np.sort(_scores(values))[::-1])]
    captions = [
        f"{label}: {images[index].name}" for label, index in zip(labels, order, strict=False)
    ]
    return contact_sheet(
        lambda place: copies[order[place]], [images[i].shape for i in order], captions
    )


def _show_savings(values: Values) -> list[View]:
    query, saved, pyramids = values["query"], values["savings"], values["descriptors"]
    best = np.max(saved.maps, 0)[0]

    def draw(index: int) -> NDArray[np.float32]:
        """On the query, where bits are saved. On a reference, the places that save them."""
        if index == query:
            return best
        number, target = index - (index > query), pyramids[index]
        used = np.zeros(len(target.vectors), np.float32)
        for visit, gains in zip(values["regions"][number], saved.gains[number], strict=True):
            np.maximum.at(used, visit.field.rows, gains.ravel())
        levels = [target.on_grid(used, level)[0] for level in range(len(target.shapes))]
        return np.max([resize(level, target.shapes[0, 1:]) for level in levels], 0)

    heat = {
        "colormap": "inferno",
        "contrast_limits": (0, max(float(best.max()), 1)),
        "opacity": 0.65,
    }
    blank = np.zeros((1, 1, 3), np.uint8)
    return [
        Figure("ranking", lambda: _sheet(values), {"rgb": True}),
        Planes(
            "puzzle", "image", lambda i: _puzzle(values) if i == query else blank, {"rgb": True}
        ),
        Planes("bits saved", "image", draw, heat, visible=True),
    ]


def _check(inputs: Any, settings: Any) -> None:
    if len(inputs["images"]) < 2:
        raise InputError("Similarity needs a query and at least one other image.")


SIMILARITY = Task(
    "Similarity",
    SimilaritySettings,
    (
        COPIES,
        replace(DESCRIPTORS, cost=2),
        Stage("rarity", "Rarity", savings.chance, ("descriptors", "query"), lambda _: [], 0.1),
        Stage("regions", "Shared regions", savings.search, ("descriptors", "query"), lambda _: []),
        Stage(
            "savings",
            "Savings",
            savings.save,
            ("descriptors", "query", "rarity", "regions"),
            _show_savings,
            0.2,
        ),
    ),
    Similarity,
    check=_check,
)


def similarity(
    query: Any,
    reference: Any,
    descriptors: DescriptorKind | Literal["avi"] | None = None,
    *,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> Similarity:
    """The bits saved by composing one image, the query, from a reference or from many.

    `reference` is one image or a collection, which is then ranked. The other arguments are those
    of `cosegment`, except that the default descriptors are "hog".

    A video as the query is compared with videos, and gives a `VideoSimilarity`.
    """
    if is_video(query, axes) or descriptors == "avi":
        return of_videos.similarity(
            query, reference, (descriptors, axes, settings, seed, progress, executor)
        )
    chosen = SimilaritySettings.coerce(settings, seed=seed, descriptors={"kind": descriptors})
    asked = as_collection([query], axes_for(query, axes))
    if len(asked) != 1:
        raise InputError(f"The query must be one image, not {len(asked)}.")
    return SIMILARITY.run(
        chosen,
        progress,
        executor,
        images=asked + as_collection(reference, axes_for(reference, axes)),
        query=0,
    )
