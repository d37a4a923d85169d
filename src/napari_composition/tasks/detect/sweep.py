"""The likelihood stage: sweeps the template over each image, at each size."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...common.errors import BadImages
from ...execution.checking import check_images
from ...execution.empty_planes import empty_planes
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.item import Collection, Item
from ...images.pixels import resize
from ...pipeline.inputs import IMAGES
from ...pipeline.values import Values
from ...segmentation.colour_model import colour_bins, count_colours, log_ratio
from . import cues
from .ensemble import Whitening, match
from .inputs import TEMPLATE
from .settings import Matching, TemplateDescriptors
from .template import Template
from .weights import WEIGHTS, DetectWeights

_STEPS_PER_OCTAVE = 4
_MOST_ZOOM, _ENLARGED_AREA = 1.6, 500_000  # small images are enlarged for small templates
_AXES = 64
_COLOUR_NOISE = 100
_LEAST_PEAK = 0.3  # of the highest in its map
_WORKING_BYTES = 40  # a pixel


@dataclass(frozen=True)
class Peaks:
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
) -> Sequence[Peaks]:
    check_images(job, images)
    most = at_once(images, _WORKING_BYTES)
    empty = empty_planes(job, images)
    work = partial(_sweep_one, job=job, settings=settings, template=template, how=how)
    return SpooledList.spread(job, work, images, empty.tolist(), at_once=most)


def check_sizes(inputs: Values, _: Any) -> None:
    shape, text = inputs[TEMPLATE].shape, "The template ({} x {}) is larger than {} ({} x {})."
    if faults := {
        item: text.format(*shape, item.name, *item.shape)
        for item in inputs[IMAGES]
        if (np.array(shape) > item.shape).any()
    }:
        raise BadImages(faults)


@dataclass(frozen=True)
class CueMaps:
    """What each cue says at one size, for each place of the template's first cell."""

    size: float
    cells: tuple[int, int]  # of the template
    structure: NDArray
    colour: tuple[NDArray, NDArray, NDArray] | None  # distance, layout and rarity

    def scores(self, settings: Matching, weights: DetectWeights) -> NDArray[np.float32]:
        scores = self.structure - settings.size_cost * abs(float(np.log2(self.size)))
        if self.colour:
            # Colour only adds, and only where it agrees, so a recoloured object loses nothing.
            distance, layout, rarity = self.colour
            bonus = np.maximum(weights.colour_layout * layout + weights.colour_rarity * rarity, 0)
            scores += settings.colour * np.exp(-distance / weights.colour_tolerance) * bonus
        return scores


def levels_for(
    item: Item, settings: Matching, template: Template, how: TemplateDescriptors
) -> list[tuple[float, list[float]]]:
    """Zooms of the target, each with the sizes that share it: describing a target is costly."""
    low, high = np.log2([settings.smallest, settings.largest]) * _STEPS_PER_OCTAVE
    levels = defaultdict(list)
    for step in range(round(low), round(high) + 1):
        zoom = base_zoom(template, how, item, 2 ** (max(int(step / 2), -1) / 2))
        levels[zoom].append(2 ** (step / _STEPS_PER_OCTAVE))
    return list(levels.items())


def _sweep_one(
    item: Item,
    is_empty: bool,
    job: Job,
    settings: Matching,
    template: Template,
    how: TemplateDescriptors,
) -> Peaks:
    grid = cues.grid_shape(item.shape, base_zoom(template, how, item, 1))
    if is_empty:  # stretched to full contrast, noise resembles any template somewhere
        return Peaks(np.zeros(grid, np.float32), np.empty((0, 4)), np.empty(0, np.float32))
    levels, pictures = levels_for(item, settings, template, how), template.beside(item)

    def search(number: int) -> list[Peaks]:
        return [
            peaks_of(maps.scores(settings, WEIGHTS), maps, item.shape, template.shape)
            for maps in cue_maps(job, settings, how.kind, template, *pictures, *levels[number])
        ]

    found = [one for part in job.map(search, len(levels)) for one in part]
    return Peaks(
        np.max([resize(one.map, grid) for one in found], 0),
        np.concatenate([one.boxes for one in found]),
        np.concatenate([one.scores for one in found]),
    )


def cue_maps(
    job: Job,
    settings: Matching,
    kind: str,
    template: Template,
    small: NDArray[np.uint8],
    large: NDArray[np.uint8],
    zoom: float,
    sizes: list[float],
) -> Iterator[CueMaps]:
    """`small` and `large` are the template and the target in RGB."""
    grid = cues.grid_shape(large.shape, zoom)
    target = cues.describe(large, grid, kind, job.check)
    whiten = Whitening.of(target.structure, _AXES)
    whitened = whiten(target.structure, job.check)
    has_colour = settings.colour and not template.is_sketch
    colours = _Colours.of(small, large, target.colour, job.check) if has_colour else None
    for size in sizes:
        cells = cues.grid_shape(small.shape, zoom * size)
        if cells[0] <= grid[0] and cells[1] <= grid[1]:
            own, weights = cues.describe(small, cells, kind), template.weights(cells)
            structure = match(whiten(own.structure, job.check), weights, whitened, job.check)
            colour = colours.compare(own.colour, weights, job.check) if colours else None
            yield CueMaps(size, cells, structure, colour)


@dataclass(frozen=True)
class _Colours:
    """A target's colours, ready to be compared."""

    whiten: Whitening
    whitened: NDArray[np.float32]
    lifted: NDArray[np.float32]  # with 1 and the squared length, to get distances from products
    rarity: NDArray[np.float32]  # log odds that a cell's colours come from the template

    @classmethod
    def of(
        cls, small: NDArray, large: NDArray, grid: NDArray, check: Callable[[], None]
    ) -> "_Colours":
        bins = colour_bins(resize(large, tuple(side * cues.CELL for side in grid.shape[:2])))
        middle = np.outer(*(np.hanning(side + 2)[1:-1] for side in small.shape[:2]))
        sample = bins[::2, ::2]
        everywhere = np.ones(sample.shape)
        counts = np.array([
            count_colours(colour_bins(small), middle, middle)[0],
            count_colours(sample, everywhere, everywhere)[0],
        ])  # fmt: skip
        rarity = resize(log_ratio(counts).clip(-2, 3).take(bins), grid.shape[:2])
        check()
        whiten, values = Whitening.of(grid, _AXES), grid.astype(np.float32)
        lengths = np.square(values).sum(2)
        lifted = np.dstack([values, np.ones_like(lengths), lengths])
        return cls(whiten, whiten(grid, check), lifted, rarity)

    def compare(
        self, own: NDArray, weights: NDArray, check: Callable[[], None]
    ) -> tuple[NDArray, NDArray, NDArray]:
        values = own.astype(np.float32)
        lengths, variance = np.square(values).sum(2), values.var((0, 1)).sum() + _COLOUR_NOISE
        lifted = np.dstack([2 * values, -lengths, -np.ones_like(lengths)]) / variance
        return (
            -match(lifted, weights, self.lifted, check),
            match(self.whiten(own, check), weights, self.whitened, check),
            cv2.matchTemplate(self.rarity, weights / weights.sum(), cv2.TM_CCORR),
        )


def peaks_of(
    scores: NDArray, maps: CueMaps, shape: tuple[int, ...], template_shape: tuple[int, ...]
) -> Peaks:
    """The peaks of one size's scores, placed to a fraction of a cell in an image of that shape."""
    cells, extent = maps.cells, np.multiply(template_shape, maps.size)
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
    return Peaks(cv2.warpAffine(scores, centring, grid[::-1].tolist()), boxes, peak)
