"""The likelihood stage: sweeps the template over each image, at each size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import BadImages
from ...execution.checking import check_images
from ...execution.empty_planes import empty_planes
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.item import Collection, Item
from ...pipeline.inputs import IMAGES
from ...pipeline.values import Values
from . import cues
from .inputs import TEMPLATE
from .peaks import Peaks, peaks_of
from .rotation import TurnedSearch, turns_of
from .settings import DetectSettings, Matching, TemplateDescriptors
from .target import CueMaps, Target, colour_rarity
from .template import Template
from .weights import WEIGHTS

_STEPS_PER_OCTAVE = 4
_MOST_ZOOM, _ENLARGED_AREA = 1.6, 500_000  # small images are enlarged for small templates
_WORKING_BYTES = 40  # a pixel


def base_zoom(template: Template, settings: TemplateDescriptors, item: Item, size: float) -> float:
    """The zoom at which an object of `size` times the template's has the wanted detail."""
    limit = np.clip(np.sqrt(_ENLARGED_AREA / np.prod(item.shape)), 1, _MOST_ZOOM)
    return float(min(limit, settings.detail / np.sqrt(np.prod(template.shape)) / size))


def sweep(
    job: Job, settings: Matching, images: Collection, template: Template, how: TemplateDescriptors
) -> Sequence[Peaks]:
    check_images(job, images)
    empty = empty_planes(job, images).tolist()
    work = partial(_sweep_one, job=job, settings=settings, template=template, how=how)
    return SpooledList.spread(job, work, images, empty, at_once=at_once(images, _WORKING_BYTES))


def check_sizes(inputs: Values, settings: DetectSettings) -> None:
    shape, text = inputs[TEMPLATE].shape, "The template ({} x {}) is larger than {} ({} x {})."
    laid: Any = np.sort if settings.likelihood.rotation else np.array
    if faults := {
        item: text.format(*shape, item.name, *item.shape)
        for item in inputs[IMAGES]
        if (laid(shape) > laid(item.shape)).any()
    }:
        raise BadImages(faults)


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
        return Peaks.joined([], grid)
    levels, (small, large) = levels_for(item, settings, template, how), template.beside(item)
    turns = turns_of(template, small, how.kind)

    def upright(number: int) -> list[Peaks]:
        return [
            peaks_of(maps.scores(settings, WEIGHTS), maps, item.shape, template.shape)
            for maps in cue_maps(job, settings, how.kind, template, small, large, *levels[number])
        ]

    def at_any_angle(number: int) -> list[Peaks]:
        zoom, sizes = levels[number]
        cells = {
            size: cues.grid_shape(small.shape, zoom * size)
            for size in sizes
            if (np.sort(template.shape) * size <= np.sort(item.shape) + 1e-6).all()
        }
        if not cells:
            return []
        seen = _described(job, settings, how.kind, template, small, large, zoom)
        return [
            TurnedSearch(settings, turns, cells, *seen, job.check).peaks(item.shape, template.shape)
        ]

    found = job.map(at_any_angle if settings.rotation else upright, len(levels))
    return Peaks.joined([one for part in found for one in part], grid)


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
    target = Target(*_described(job, settings, kind, template, small, large, zoom), job.check)
    for size in sizes:
        cells = cues.grid_shape(small.shape, zoom * size)
        if cells[0] <= grid[0] and cells[1] <= grid[1]:
            own = cues.describe(small, cells, kind)
            yield target.compare(target.members(own, template.weights(cells)), size)


def _described(
    job: Job,
    settings: Matching,
    kind: str,
    template: Template,
    small: NDArray[np.uint8],
    large: NDArray[np.uint8],
    zoom: float,
) -> tuple[cues.CueGrids, NDArray | None]:
    """The target's cues, and the rarity of its colours if those count."""
    grid, has_colour = (
        cues.grid_shape(large.shape, zoom),
        settings.colour and not template.is_sketch,
    )
    rarity = colour_rarity(small, large, grid) if has_colour else None
    return cues.describe(large, grid, kind, job.check), rarity
