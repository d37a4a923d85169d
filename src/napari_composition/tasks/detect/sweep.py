"""The likelihood stage: sweeps the template over each image, at each size."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...common.errors import BadImages
from ...execution.checking import check_images
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.item import Collection, Item
from ...images.pixels import resize
from ...pipeline.inputs import IMAGES
from ...pipeline.values import Values
from ...segmentation.colour_model import colour_bins, count_colours, log_ratio
from . import cues
from .ensemble import Chance, match
from .inputs import TEMPLATE
from .settings import Matching, TemplateDescriptors
from .template import Template

_STEPS_PER_OCTAVE = 4
_MOST_ZOOM, _ENLARGED_AREA = 1.6, 500_000  # small images are enlarged for small templates
_AXES = 64
_COLOUR_LAYOUT, _COLOUR_RARITY, _COLOUR_TOLERANCE = 0.6, 0.12, 0.3
_SHRINKING = 1.6  # fewer descriptors match more easily by chance, so small sizes cost more
_COLOUR_NOISE = 100
_LEAST_PEAK = 0.3  # of the highest in its map
_WORKING_BYTES = 40  # a pixel


@dataclass(frozen=True)
class Sweep:
    """What was found in one image. Boxes are (top, left, bottom, right), and still overlap."""

    map: NDArray[np.float32]  # on a coarse grid: the best score of a box that is centred there
    boxes: NDArray[np.float64]
    scores: NDArray[np.float32]


def base_zoom(template: Template, settings: TemplateDescriptors, item: Item, size: float) -> float:
    """The zoom at which an object of `size` times the template's has the wanted detail."""
    limit = np.clip(np.sqrt(_ENLARGED_AREA / np.prod(item.shape)), 1, _MOST_ZOOM)
    return float(min(limit, settings.detail / np.sqrt(np.prod(template.shape)) / size))


def sweep(
    job: Job, settings: Matching, images: Collection, template: Template, how: TemplateDescriptors
) -> Sequence[Sweep]:
    check_images(job, images)
    work = partial(_sweep_one, job=job, settings=settings, template=template, how=how)
    return SpooledList.spread(job, work, images, at_once=at_once(images, _WORKING_BYTES))


def check_sizes(inputs: Values, _: Any) -> None:
    shape, text = inputs[TEMPLATE].shape, "The template ({} x {}) is larger than {} ({} x {})."
    if faults := {
        item: text.format(*shape, item.name, *item.shape)
        for item in inputs[IMAGES]
        if (np.array(shape) > item.shape).any()
    }:
        raise BadImages(faults)


def _sweep_one(
    item: Item, job: Job, settings: Matching, template: Template, how: TemplateDescriptors
) -> Sweep:
    low, high = np.log2([settings.smallest, settings.largest]) * _STEPS_PER_OCTAVE
    levels = defaultdict(list)
    # Sizes share a level of the target, which costs more than a template.
    for step in range(round(low), round(high) + 1):
        zoom = base_zoom(template, how, item, 2 ** (max(int(step / 2), -1) / 2))
        levels[zoom].append(2 ** (step / _STEPS_PER_OCTAVE))
    search = partial(_search_level, job, settings, how.kind, template, *template.beside(item))
    plans = list(levels.items())
    found = [one for part in job.map(lambda n: search(*plans[n]), len(plans)) for one in part]
    grid = cues.grid_shape(item.shape, base_zoom(template, how, item, 1))
    return Sweep(
        np.max([resize(one.map, grid) for one in found], 0),
        np.concatenate([one.boxes for one in found]),
        np.concatenate([one.scores for one in found]),
    )


def _search_level(
    job: Job,
    settings: Matching,
    kind: str,
    template: Template,
    small: NDArray[np.uint8],
    large: NDArray[np.uint8],
    zoom: float,
    sizes: list[float],
) -> list[Sweep]:
    grid = cues.grid_shape(large.shape, zoom)
    target = cues.describe(large, grid, kind, job.check)
    chance = Chance.of(target.structure, _AXES)
    structure = chance.discount(target.structure, job.check)
    weight = 0 if template.is_sketch else settings.colour
    colours = _Colours.of(small, large, target.colour, job.check) if weight else None
    found = []
    for size in sizes:
        cells = cues.grid_shape(small.shape, zoom * size)
        if cells[0] > grid[0] or cells[1] > grid[1]:
            continue
        own, weights = cues.describe(small, cells, kind), template.weights(cells)[None]
        scores = match(chance.discount(own.structure), weights, structure, job.check)[0]
        if colours:
            scores += weight * colours.bonus(own.colour, weights, job.check)
        scores -= settings.size_cost * max(np.log2(size), -_SHRINKING * np.log2(size))
        found.append(_located(scores, cells, large.shape[:2], np.multiply(template.shape, size)))
    return found


@dataclass(frozen=True)
class _Colours:
    """Colour adds to a score only where it agrees, so a recoloured object is not penalised."""

    chance: Chance
    discounted: NDArray[np.float32]
    lifted: NDArray[np.float32]  # with 1 and the squared length, to get distances from products
    rarity: NDArray[np.float32]  # log odds that a cell's colours come from the template

    @classmethod
    def of(
        cls, small: NDArray, large: NDArray, grid: NDArray, check: Callable[[], None]
    ) -> "_Colours":
        bins = colour_bins(resize(large, tuple(side * cues.CELL for side in grid.shape[1:3])))
        middle = np.outer(*(np.hanning(side + 2)[1:-1] for side in small.shape[:2]))
        sample = bins[::2, ::2]
        everywhere = np.ones(sample.shape)
        counts = np.array([
            count_colours(colour_bins(small), middle, middle)[0],
            count_colours(sample, everywhere, everywhere)[0],
        ])  # fmt: skip
        rarity = resize(log_ratio(counts).clip(-2, 3).take(bins), grid.shape[1:3])
        check()
        chance, values = Chance.of(grid, _AXES), grid.astype(np.float32)
        lengths = np.square(values).sum(3, keepdims=True)
        lifted = np.concatenate([values, np.ones_like(lengths), lengths], 3)
        return cls(chance, chance.discount(grid, check), lifted, rarity)

    def bonus(self, own: NDArray, weights: NDArray, check: Callable[[], None]) -> NDArray:
        values = own.astype(np.float32)
        lengths = np.square(values).sum(3, keepdims=True)
        variance = values.var((0, 1, 2)).sum() + _COLOUR_NOISE
        lifted = np.concatenate([2 * values, -lengths, -np.ones_like(lengths)], 3) / variance
        agreement = np.exp(match(lifted, weights, self.lifted, check)[0] / _COLOUR_TOLERANCE)
        layout = match(self.chance.discount(own), weights, self.discounted, check)[0]
        rarity = cv2.matchTemplate(self.rarity, weights[0] / weights.sum(), cv2.TM_CCORR)
        return agreement * np.maximum(_COLOUR_LAYOUT * layout + _COLOUR_RARITY * rarity, 0)


def _located(
    scores: NDArray, cells: tuple[int, int], shape: tuple[int, ...], extent: NDArray
) -> Sweep:
    """The peaks of one size's scores, placed to a fraction of a cell."""
    is_peak = scores >= cv2.dilate(scores, np.ones((3, 3), np.uint8))
    y, x = np.nonzero(is_peak & (scores >= min(_LEAST_PEAK * scores.max(), scores.max())))
    padded, peak = np.pad(scores, 1, "reflect"), scores[y, x]
    sides = (padded[y, x + 1], padded[y + 2, x + 1]), (padded[y + 1, x], padded[y + 1, x + 2])
    shifts = [
        (after - before) / (4 * peak - 2 * (before + after) + 1e-6) for before, after in sides
    ]
    grid = np.add(scores.shape, cells) - 1
    centres = (np.c_[y + shifts[0], x + shifts[1]] + np.divide(cells, 2)) * shape / grid
    boxes = np.hstack([centres - extent / 2, centres + extent / 2]).clip(0, np.tile(shape, 2))
    centring = np.array([[1, 0, (cells[1] - 1) / 2], [0, 1, (cells[0] - 1) / 2]])
    return Sweep(cv2.warpAffine(scores, centring, grid[::-1].tolist()), boxes, peak)
