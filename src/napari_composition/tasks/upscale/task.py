"""Blind super-resolution."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ...common.errors import BadImages
from ...execution.checking import check_images
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.item import Collection, Item
from ...optics.intensities import Picture
from ...optics.patches import Floats
from ...optics.restore import restore_tiles
from ...optics.restored import (
    KERNEL_FILES,
    WORKING_BYTES,
    RestoredWithKernel,
    kernel_sheet,
    restored_files,
    result_view,
)
from ...optics.shake import busiest
from ...pipeline.inputs import IMAGES
from ...pipeline.runner import Options, call
from ...pipeline.stages import Stage
from ...pipeline.task import Task
from ...pipeline.values import Values
from ...pipeline.views import View
from . import lens
from .enlarge import NOISE_FLOOR, enlarge
from .settings import Enlarging, Optics, UpscaleSettings

MAX_RESULT_PIXELS = 400_000_000
_OVERLAP = 12


class Upscaled(RestoredWithKernel):
    """`.image` and `.kernel`. The input is `convolve(image, kernel)[::factor, ::factor]`."""

    @property
    def kernels(self) -> list[NDArray]:
        return _kernels(self.values)


def _check(inputs: Values, settings: UpscaleSettings) -> None:
    factor = settings.result.factor
    if faults := {
        item: f"At {factor} times, {item.name} would be over {MAX_RESULT_PIXELS // 10**6} "
        "megapixels. Crop it, or choose a smaller factor."
        for item in inputs[IMAGES]
        if item.shape[0] * item.shape[1] * factor**2 > MAX_RESULT_PIXELS
    }:
        raise BadImages(faults)


def _find_lenses(job: Job, settings: Optics, images: Collection) -> list[NDArray]:
    check_images(job, images)
    if not settings.recurrence:
        return [lens.TYPICAL] * len(images)
    return job.spread(partial(_find_lens, job=job), images, at_once=at_once(images, WORKING_BYTES))


def _find_lens(item: Item, job: Job) -> NDArray:
    grey, _ = Picture.read(item).grey()
    return lens.estimate_covariance(grey[busiest(grey, lens.WINDOW)].copy(), job.check)


def _enlarge(
    job: Job, settings: Enlarging, images: Collection, lenses: Sequence[NDArray]
) -> Sequence[NDArray]:
    work = partial(_enlarge_one, job=job, settings=settings)
    return SpooledList.spread(job, work, images, lenses, at_once=at_once(images, WORKING_BYTES))


def _enlarge_one(item: Item, covariance: NDArray, job: Job, settings: Enlarging) -> NDArray:
    factor = settings.factor
    blur = lens.gaussian(covariance, factor)

    def method(observed: Floats, noise: float, _: float) -> Floats:
        noise = float(np.hypot(noise, NOISE_FLOOR)) / settings.strength
        return enlarge(observed, blur, factor, noise, job.check, recurrence=settings.recurrence)

    return restore_tiles(job, Picture.read(item), method, _OVERLAP, factor)


def _kernels(values: Values) -> list[NDArray]:
    factor = len(values[RESULT][0]) // values[IMAGES][0].shape[0]
    return [lens.gaussian(covariance, factor) for covariance in values[KERNEL]]


def _show_kernel(values: Values) -> list[View]:
    return [kernel_sheet("kernel", [lens.gaussian(found, 2) for found in values[KERNEL]])]


KERNEL = Stage("kernel", "Finding the kernel", _find_lenses, (IMAGES,), _show_kernel, seeded=False)
RESULT = Stage(
    "result",
    "Enlarging",
    _enlarge,
    (IMAGES, KERNEL),
    lambda values: [result_view("upscaled", values)],
    cost=6,
    seeded=False,
)
UPSCALE = Task(
    "Upscale",
    UpscaleSettings,
    (KERNEL, RESULT),
    Upscaled,
    outputs=(restored_files("upscaled"), KERNEL_FILES),
    check=_check,
    is_per_image=True,
    sample="thumbnail",
)


def upscale(image: Any, factor: int | None = None, **options: Unpack[Options]) -> Upscaled:
    """Enlarge an image, with detail from its own patches.

    Parameters
    ----------
    image
        An array or a file. Of a stack, a list or a folder, each image is done by itself.
    factor
        2 (the default), 3 or 4.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    return call(UPSCALE, {IMAGES: image}, options, result={"factor": factor})
