"""Blind deblurring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...execution.checking import check_images
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...formats.intake import array_items
from ...images.item import Collection, Item
from ...optics import kernels, shake
from ...optics.fourier import shrink
from ...optics.intensities import Picture
from ...optics.patches import Floats
from ...optics.recurrence import recurrence_map
from ...optics.restore import deconvolve_picture
from ...optics.restored import (
    KERNEL_FILES,
    WORKING_BYTES,
    RestoredWithKernel,
    kernel_sheet,
    restored_files,
    result_view,
)
from ...optics.settings import Sharpening
from ...pipeline.inputs import IMAGES
from ...pipeline.runner import Options, call
from ...pipeline.stages import Stage
from ...pipeline.task import Task
from ...pipeline.values import Values
from ...pipeline.views import Planes, View
from . import verdict
from .settings import REFERENCE, REGION, DeblurSettings, Shake

Region = tuple[int, int, int, int]  # top, left, bottom, right
MIN_SIDE = 48
_RUNAWAY_RADIUS = 6
_MAP_PIXELS = 1_000_000


@dataclass(frozen=True, eq=False)
class Blur:
    """The kernel to remove, the estimate after each level, and why it was dropped, if it was."""

    kernel: Floats
    history: Sequence[Floats]
    note: str = ""


class Deblurred(RestoredWithKernel):
    """`.image` and `.kernel`. For several images, also the lists `.restored` and `.kernels`."""

    @property
    def notes(self) -> list[str]:
        return [blur.note for blur in self.values[KERNEL]]

    @property
    def kernels(self) -> list[NDArray]:
        return [blur.kernel for blur in self.values[KERNEL]]


def _find_kernels(
    job: Job, settings: Shake, images: Collection, region: Region | None, reference: int | None
) -> list[Blur]:
    work = partial(_find_kernel, job=job, settings=settings, region=region)
    if reference is None:
        check_images(job, images)
        return job.spread(work, images, at_once=at_once(images, WORKING_BYTES))
    return job.spread(work, [images[reference]]) * len(images)


def _find_kernel(item: Item, job: Job, settings: Shake, region: Region | None) -> Blur:
    top, left, bottom, right = np.maximum(region or (0, 0, *item.shape), 0)
    grey, ceiling = Picture.read(item).grey(np.s_[top:bottom, left:right])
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
        history = shake.estimate(
            grey, ceiling, job.check, recurrence=settings.recurrence, skip=skip
        )
        blur, radius = kernels.recentre(history[-1]), kernels.radius(history[-1])
        if radius < settings.least_blur:
            return Blur(kernels.IDENTITY, history, f"{item.name} is sharp already.")
        if not settings.verify or verdict.is_convincing(grey, blur, recurrence=settings.recurrence):
            return Blur(blur, history)
        if radius < _RUNAWAY_RADIUS:
            break
    return Blur(kernels.IDENTITY, history, f"No blur was found whose removal improves {item.name}.")


def _sharpen(
    job: Job, settings: Sharpening, images: Collection, blurs: Sequence[Blur]
) -> Sequence[NDArray]:
    work = partial(_sharpen_one, job=job, strength=settings.strength)
    return SpooledList.spread(job, work, images, blurs, at_once=at_once(images, WORKING_BYTES))


def _sharpen_one(item: Item, blur: Blur, job: Job, strength: float) -> NDArray:
    return deconvolve_picture(job, Picture.read(item), blur.kernel, strength)


def _recurrence_view(name: str, item_at: Callable[[int], Item]) -> View:
    def draw(index: int) -> NDArray:
        grey, _ = Picture.read(item_at(index)).grey()
        return recurrence_map(shrink(grey, min(1, np.sqrt(_MAP_PIXELS / grey.size))))

    return Planes(name, "image", draw, {"colormap": "viridis", "contrast_limits": (0.5, 1.5)})


def _show_kernel(values: Values) -> list[View]:
    """One blur is shown as it evolved, several side by side."""
    blurs = list(dict.fromkeys(values[KERNEL]))
    earlier = blurs[0].history[-9:-1] if len(blurs) == 1 else []
    return [
        _recurrence_view("recurrence before", values[IMAGES].__getitem__),
        kernel_sheet("kernel", [*earlier, *(blur.kernel for blur in blurs)]),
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
    "result", "Removing the blur", _sharpen, (IMAGES, KERNEL), _show_result, seeded=False
)
DEBLUR = Task(
    "Deblur",
    DeblurSettings,
    (KERNEL, RESULT),
    Deblurred,
    outputs=(restored_files("deblurred"), KERNEL_FILES),
    is_per_image=True,
    sample="shake",
)


def deblur(
    image: Any,
    *,
    region: Sequence[float] | None = None,
    reference: int | None = None,
    **options: Unpack[Options],
) -> Deblurred:
    """Remove an unknown blur.

    Parameters
    ----------
    image
        An array or a file. Of a stack, a list or a folder, each image is done by itself.
    region
        (top, left, bottom, right): estimate the kernel inside this rectangle.
    reference
        Estimate one kernel, on the image of this index, and apply it to all.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    return call(DEBLUR, {IMAGES: image, REGION: region, REFERENCE: reference}, options)
