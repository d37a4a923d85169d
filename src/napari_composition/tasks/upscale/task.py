"""Blind super-resolution."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...common.errors import BadImages
from ...execution.checking import check_images
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.progress import ProgressLike
from ...execution.spool import Spool
from ...formats.intake import Collection, Item, as_collection
from ...optics.intensities import Picture
from ...optics.patches import Floats
from ...optics.restore import restore_tiles
from ...optics.restored import WORKING_BYTES, RestoredWithKernel, kernel_sheet, result_view
from ...optics.settings import Enlarging, Optics, UpscaleSettings
from ...optics.shake import busiest
from ...pipeline.settings import SettingsLike
from ...pipeline.stages import Stage, Task
from ...pipeline.views import View
from . import lens
from .enlarge import NOISE_FLOOR, enlarge

MAX_RESULT_PIXELS = 400_000_000
_OVERLAP = 12


class Upscaled(RestoredWithKernel):
    """`.image` and `.kernel`. The input is `convolve(image, kernel)[::factor, ::factor]`."""

    layer_files: ClassVar = {"upscaled": "restored"}

    @property
    def kernels(self) -> list[NDArray]:
        return _kernels(self.values)


def upscale(
    image: Any,
    factor: int | None = None,
    *,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> Upscaled:
    """Enlarge an image, or each one of a stack or folder, 2 (the default), 3 or 4 times."""
    chosen = UpscaleSettings.coerce(settings, seed=seed, result={"factor": factor})
    return UPSCALE.run(chosen, progress, executor, axes=axes, images=as_collection(image, axes))


def _check(inputs: Mapping[str, Any], settings: UpscaleSettings) -> None:
    factor = settings.result.factor
    if faults := {
        item: f"At {factor} times, {item.name} would be over {MAX_RESULT_PIXELS // 10**6} "
        "megapixels. Crop it, or choose a smaller factor."
        for item in inputs["images"]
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
    return Spool.spread(job, work, images, lenses, at_once=at_once(images, WORKING_BYTES))


def _enlarge_one(item: Item, covariance: NDArray, job: Job, settings: Enlarging) -> NDArray:
    factor = settings.factor
    blur = lens.gaussian(covariance, factor)

    def method(observed: Floats, noise: float, _: float) -> Floats:
        noise = float(np.hypot(noise, NOISE_FLOOR)) / settings.strength
        return enlarge(observed, blur, factor, noise, job.check, recurrence=settings.recurrence)

    return restore_tiles(job, Picture.read(item), method, _OVERLAP, factor)


def _kernels(values: Mapping[str, Any]) -> list[NDArray]:
    factor = len(values["result"][0]) // values["images"][0].shape[0]
    return [lens.gaussian(covariance, factor) for covariance in values["kernel"]]


def _show_kernel(values: Mapping[str, Any]) -> list[View]:
    return [kernel_sheet("kernel", [lens.gaussian(found, 2) for found in values["kernel"]])]


UPSCALE = Task(
    "Upscale",
    UpscaleSettings,
    (
        Stage(
            "kernel", "Finding the kernel", _find_lenses, ("images",), _show_kernel, seeded=False
        ),
        Stage(
            "result",
            "Enlarging",
            _enlarge,
            ("images", "kernel"),
            lambda values: [result_view("upscaled", values)],
            cost=6,
            seeded=False,
        ),
    ),
    Upscaled,
    check=_check,
)
