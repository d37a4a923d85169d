"""The stages of deblurring, and their layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...execution.checking import check_images
from ...execution.job import Job
from ...execution.memory import at_once
from ...formats.intake import array_items
from ...images.item import Collection, Item
from ...optics.fourier import shrink
from ...optics.intensities import Intensities
from ...optics.patches import Floats
from ...optics.settings import Sharpening
from ...optics.stages import WORKING_BYTES, for_each_image, kernel_sheet, result_view
from ...pipeline.inputs import IMAGES
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import Planes, View
from . import estimation, kernels
from .non_blind import deconvolve_picture
from .recurrence import recurrence_map
from .settings import REFERENCE, REGION, BlurEstimation
from .verification import is_convincing

Region = tuple[int, int, int, int]  # top, left, bottom, right
MIN_SIDE = 48
_RUNAWAY_RADIUS = 6  # a rejected kernel that is wider than this is estimated once more
_MAP_PIXELS = 1_000_000


@dataclass(frozen=True, eq=False)
class Blur:
    """The kernel to remove, the estimate after each level, and why it was dropped, if it was."""

    kernel: Floats
    history: Sequence[Floats]
    note: str = ""


def _find_kernels(
    job: Job,
    settings: BlurEstimation,
    images: Collection,
    region: Region | None,
    reference: int | None,
) -> list[Blur]:
    work = partial(_find_kernel, job=job, settings=settings, region=region)
    if reference is None:
        check_images(job, images)
        return job.spread(work, images, at_once=at_once(images, WORKING_BYTES))
    return job.spread(work, [images[reference]]) * len(images)


def _find_kernel(item: Item, job: Job, settings: BlurEstimation, region: Region | None) -> Blur:
    top, left, bottom, right = np.maximum(region or (0, 0, *item.shape), 0)
    grey, ceiling = Intensities.read(item).grey(np.s_[top:bottom, left:right])
    where = f"The region in {item.name}" if region else item.name
    if min(grey.shape) < MIN_SIDE:
        raise InputError(
            f"{where} is {grey.shape[0]} x {grey.shape[1]} pixels: too small to show its blur. "
            f"Each side needs at least {MIN_SIDE}."
        )
    if grey.min() == grey.max():
        if not region and item.may_be_blank():
            return Blur(kernels.IDENTITY, [], f"{item.name} is blank.")
        raise InputError(f"{where} has no edges from which to tell the blur.")
    # A repeating pattern can pass for a wide blur at the coarse levels: then start lower down.
    for skip in (0, 4):
        history = estimation.estimate(
            grey, ceiling, job.check, recurrence=settings.recurrence, skip=skip
        )
        blur, radius = kernels.recentre(history[-1]), kernels.radius(history[-1])
        if radius < settings.least_blur:
            return Blur(kernels.IDENTITY, history, f"{item.name} is sharp already.")
        if not settings.verify or is_convincing(grey, blur, recurrence=settings.recurrence):
            return Blur(blur, history)
        if radius < _RUNAWAY_RADIUS:
            break
    return Blur(kernels.IDENTITY, history, f"No blur was found whose removal improves {item.name}.")


def _sharpen(job: Job, settings: Sharpening, item: Item, blur: Blur) -> NDArray:
    return deconvolve_picture(job, Intensities.read(item), blur.kernel, settings.strength)


def _recurrence_view(name: str, item_at: Callable[[int], Item]) -> View:
    def draw(index: int) -> NDArray:
        grey, _ = Intensities.read(item_at(index)).grey()
        return recurrence_map(shrink(grey, min(1, np.sqrt(_MAP_PIXELS / grey.size))))

    style = {"colormap": "viridis", "contrast_limits": (0.5, 1.5)}
    tip = "Yellow where patches recur well across scales. Deblurring usually raises it."
    return Planes(name, "image", draw, style, tip=tip)


def _show_kernel(values: Values) -> list[View]:
    """One blur is shown as it evolved, several side by side."""
    blurs = list(dict.fromkeys(values[KERNEL]))
    earlier = blurs[0].history[-9:-1] if len(blurs) == 1 else []
    tip = (
        "The shape into which the blur spread each point. For one image, the estimates from "
        "coarse to fine; the last is the one removed, and a single square means no blur."
    )
    return [
        _recurrence_view("recurrence before", values[IMAGES].__getitem__),
        kernel_sheet([*earlier, *(blur.kernel for blur in blurs)], tip),
    ]


def _show_result(values: Values) -> list[View]:
    def item_at(index: int) -> Item:
        pixels = np.atleast_3d(values[RESULT][index])
        return array_items(pixels, "result", "YXS" if values[IMAGES][index].is_rgb else "YXC")[0]

    return [result_view("deblurred", values), _recurrence_view("recurrence after", item_at)]


KERNEL = Stage(
    "kernel",
    "Finding the blur",
    _find_kernels,
    (IMAGES, REGION, REFERENCE),
    _show_kernel,
    cost=2,
    seeded=False,
)


RESULT = Stage(
    "result",
    "Removing the blur",
    for_each_image(_sharpen),
    (IMAGES, KERNEL),
    _show_result,
    seeded=False,
)
