"""A quick look at what a restoration would give in one part of one image."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.threads import one_blas_thread
from ..execution.job import Job, Watcher
from ..formats.intake import by_windows
from ..images.axes import Window
from ..images.item import Item, load_from
from ..images.pixels import resize, shape_with_area
from ..pipeline.inputs import IMAGES, ImageIndex
from ..pipeline.runner import Runner
from ..pipeline.settings import TaskSettings
from ..pipeline.stages import Stage
from ..pipeline.task import Task
from ..pipeline.values import Values

_SECONDS = 0.7
_FIRST_PIXELS, _LEAST_PIXELS, _MOST_PIXELS = 256**2, 128**2, 1000**2
_FIRST_COPY_PIXELS, _MOST_COPY_PIXELS = 800**2, 4000**2
_MARGIN = 24
_LENDERS = 2  # planes on each side, for a task that joins them


class Preview(NamedTuple):
    picture: NDArray  # at any resolution
    window: Window  # what it covers of its image
    is_coarse: bool = False  # there would have been time for a finer copy, or for a wider window


class Previewer:
    """Runs the last stage on a window. Kernels, airlights and noise come from the whole image.

    The window is as large as can be done in under a second. If the last stage is not `is_local`,
    it needs all of the image, and gets a copy of that size.
    """

    def __init__(self, task: Task, *, is_local: bool = True) -> None:
        self._task, self._is_local = task, is_local
        self._pixels = float(_FIRST_PIXELS if is_local else _FIRST_COPY_PIXELS)
        self._estimating = replace(task, stages=task.stages[:-1], result=_values_of, check=None)
        self._runner = Runner(self._estimating)

    def start_from(self, values: Values, settings: TaskSettings) -> None:
        """Spare the estimates that a finished run has made."""
        self._runner = Runner.after(self._estimating, values, settings)

    def draw(
        self, inputs: Values, settings: TaskSettings, index: int, seen: Window, watcher: Watcher
    ) -> Preview:
        """For the middle of what is `seen` of an image."""
        joins = self._task.joins_images(inputs, settings)
        inputs, own = self._narrowed(inputs, index, _LENDERS * joins)
        values = self._runner.run(inputs, settings, watcher)
        images, last = inputs[IMAGES], self._task.stages[-1]
        shape, job = images[own].shape, Job(settings.seed, watcher)
        if self._is_local:
            window = _middle(seen, self._pixels)
            wide = tuple(slice(max(at.start - _MARGIN, 0), at.stop + _MARGIN) for at in window)
        else:
            window = wide = tuple(slice(0, side) for side in shape)
        chosen = range(len(images)) if joins else [own]
        needs = {key: values[key] for key in last.needs}
        needs |= {key: [needs[key][at] for at in chosen] for key in needs if isinstance(key, Stage)}
        needs[IMAGES] = parts = tuple(self._part(images[at], wide) for at in chosen)
        started, own = time.perf_counter(), chosen.index(own)
        with one_blas_thread():
            picture = last.run(job, getattr(settings, last.name), *needs.values())[own]
        allowed = self._pixels
        self._adapt(math.prod(parts[own].shape), time.perf_counter() - started)
        if not self._is_local:
            return Preview(picture, window, allowed < min(self._pixels, math.prod(shape)))
        zoom = len(picture) // parts[own].shape[0]
        inner = [
            slice(zoom * (at.start - around.start), zoom * (at.stop - around.start))
            for at, around in zip(window, wide, strict=True)
        ]
        is_part = window != tuple(seen)
        return Preview(picture[*inner], window, is_part and allowed == _FIRST_PIXELS < self._pixels)

    def _narrowed(self, inputs: Values, index: int, lenders: int) -> tuple[Values, int]:
        """With only the images that this one depends on, and its new index."""
        images = inputs[IMAGES]
        nearby = range(max(index - lenders, 0), min(index + lenders + 1, len(images)))
        named: dict[Any, Any] = {
            each: inputs[each]
            for each in self._task.inputs
            if isinstance(each, ImageIndex) and inputs[each] is not None
        }
        alike = [at for at in nearby if images[at].shape == images[index].shape]
        kept = sorted({*alike, *named.values()})
        changes: dict[Any, Any] = {each: kept.index(at) for each, at in named.items()}
        return inputs | changes | {IMAGES: tuple(images[at] for at in kept)}, kept.index(index)

    def _part(self, item: Item, window: Window) -> Item:
        pixels = by_windows(item).read(window=window)
        if not self._is_local and math.prod(item.shape) > self._pixels:
            pixels = resize(pixels, shape_with_area(item.shape, self._pixels), nearest=True)
        load, may_be_blank = partial(load_from, [pixels]), partial(bool, True)
        return replace(
            item, shape=pixels.shape[:2], load=load, may_be_blank=may_be_blank, stored_levels=()
        )

    def _adapt(self, pixels: int, seconds: float) -> None:
        """Only to a clear difference, so that the window holds still while a setting is tuned."""
        most = _MOST_PIXELS if self._is_local else _MOST_COPY_PIXELS
        fitting = float(np.clip(pixels * _SECONDS / max(seconds, 1e-3), _LEAST_PIXELS, most))
        if not 0.7 < fitting / self._pixels < 2:
            self._pixels = fitting


def _middle(seen: Window, pixels: float) -> Window:
    """At most that many pixels of it, as nearly square as can be."""
    sides = np.array([at.stop - at.start for at in seen])
    kept = np.minimum(sides, int(max(math.sqrt(pixels), pixels / sides.min())))
    starts = [at.start + int(spare) // 2 for at, spare in zip(seen, sides - kept, strict=True)]
    return tuple(slice(at, at + int(side)) for at, side in zip(starts, kept, strict=True))


def _values_of(task: Task, settings: TaskSettings, values: Values, views: object) -> Values:
    return values
