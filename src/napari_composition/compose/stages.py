"""The stages from descriptors to scored regions, and their layers."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..common.lazy import Lazy
from ..descriptors.pyramid import Pyramid
from ..descriptors.stages import COPIES, DESCRIPTORS, Copies
from ..execution.job import Job
from ..pipeline.stages import Stage
from ..pipeline.values import Values
from ..pipeline.views import Planes, View
from . import affinity, codebook
from .collaboration import collaborate
from .explanation import Composition
from .regions import NearestNeighbourField
from .settings import Rarity, Regions


class Rarities(list[NDArray[np.float32]]):
    """The rarity of each image's descriptors, and the codebook that they were measured by."""

    def __init__(self, job: Job, pyramids: Sequence[Pyramid], words: NDArray[np.float32]) -> None:
        work = partial(codebook.rarity, codebook=words)
        super().__init__(job.spread(work, _tables(pyramids), share=0.7))
        self.words = words


def _tables(pyramids: Sequence[Pyramid]) -> Lazy[NDArray]:
    return Lazy(lambda index: pyramids[index].vectors, len(pyramids))


def _rarity(job: Job, settings: Rarity, copies: Copies, pyramids: Sequence[Pyramid]) -> Rarities:
    tables = copies.distinct.pick(_tables(pyramids))
    words = job.call(lambda: codebook.learn(tables, settings.words, job.rng()), share=0.3)
    return Rarities(job, pyramids, words)


def _search(
    job: Job, settings: Regions, copies: Copies, pyramids: Sequence[Pyramid], rarity: list[NDArray]
) -> Sequence[list[NearestNeighbourField]]:
    # All of an image recurs in its duplicate, which says nothing of its object.
    return collaborate(job, settings, copies.distinct, pyramids, rarity)


def composition_of(values: Values) -> Composition:
    return Composition(values[COPIES], values[REGIONS], values.get(AFFINITIES) or [])


def rarity_view(draw: Callable[[int], NDArray], mean: float) -> Planes:
    style = {"colormap": "inferno", "contrast_limits": (0, 1), "opacity": 0.7}
    tip = "Bright where a descriptor is unlike the common ones. A match counts for most there."
    return Planes("rarity", "image", lambda index: draw(index) / (2.5 * mean + 1), style, tip=tip)


def _show_rarity(values: Values) -> list[View]:
    pyramids, rarity = values[DESCRIPTORS], values[RARITY]
    mean = float(np.mean(sorted(rare.mean() for rare in rarity)))
    return [rarity_view(lambda index: pyramids[index].on_grid(rarity[index])[0], mean)]


def _show_regions(values: Values) -> list[View]:
    tip = "Each colour is one region that recurs in another image. Large ones are rarely chance."
    return [Planes("regions", "labels", composition_of(values).largest_regions, tip=tip)]


def _show_affinities(values: Values) -> list[View]:
    composition = composition_of(values)
    style = {"colormap": "viridis", "contrast_limits": (-2, 3), "opacity": 0.7}
    tip = "Yellow where the other images match better than chance, and purple where they do not."
    return [
        Planes("affinities", "image", composition.affinity_map, style, tip=tip),
        puzzle_view(composition.puzzle),
    ]


def puzzle_view(draw: Callable[[int], NDArray]) -> Planes:
    tip = "The image, rebuilt from its best matches. What recurs comes back in large pieces."
    return Planes("puzzle", "image", draw, {"rgb": True}, tip=tip)


RARITY = Stage("rarity", "Rarity", _rarity, (COPIES, DESCRIPTORS), _show_rarity, 0.4)
REGIONS = Stage(
    "regions", "Shared regions", _search, (COPIES, DESCRIPTORS, RARITY), _show_regions, 2
)
AFFINITIES = Stage(
    "affinities",
    "Affinities",
    affinity.score,
    (COPIES, DESCRIPTORS, RARITY, REGIONS),
    _show_affinities,
    0.4,
)
