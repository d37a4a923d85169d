"""Blind super-resolution."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.intake import Collection, as_collection
from ..core.job import Job
from ..core.progress import ProgressLike
from ..core.settings import SettingsLike
from ..core.stages import Stage, Task
from ..core.views import View
from . import lens
from .enlarge import NOISE_FLOOR, enlarge
from .intensities import Picture
from .patches import Floats
from .restore import restore_tiles
from .restored import RestoredWithKernel, kernel_sheet, result_view
from .settings import Enlarging, Optics, UpscaleSettings
from .shake import busiest

MAX_RESULT_PIXELS = 400_000_000
_OVERLAP = 12


class Upscaled(RestoredWithKernel):
    """`.image` and `.kernel`. The input is `convolve(image, kernel)[::factor, ::factor]`."""

    @property
    def kernels(self) -> list[NDArray]:
        return _kernels(self.values)


def upscale(
    image: Any,
    factor: int | None = None,
    *,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
) -> Upscaled:
    """Enlarge an image, or each one of a stack or folder, 2 (the default), 3 or 4 times."""
    chosen = UpscaleSettings.coerce(settings, seed=seed, result={"factor": factor})
    return UPSCALE.run(chosen, progress, images=as_collection(image))


def _find_lenses(job: Job, settings: Optics, images: Collection) -> list[NDArray]:
    def work(index: int) -> NDArray:
        grey, _ = Picture.read(images[index]).grey()
        return lens.estimate_covariance(grey[busiest(grey, lens.WINDOW)].copy(), job.check)

    return job.map(work, len(images)) if settings.recurrence else [lens.TYPICAL] * len(images)


def _enlarge(
    job: Job, settings: Enlarging, images: Collection, lenses: Sequence[NDArray]
) -> list[NDArray]:
    factor = settings.factor
    for item in images:
        if item.shape[0] * item.shape[1] * factor**2 > MAX_RESULT_PIXELS:
            raise InputError(
                f"At {factor} times, {item.name} would be over {MAX_RESULT_PIXELS // 10**6} "
                "megapixels. Crop it, or choose a smaller factor."
            )

    def one(index: int) -> NDArray:
        blur = lens.gaussian(lenses[index], factor)

        def method(observed: Floats, noise: float, _: float) -> Floats:
            noise = float(np.hypot(noise, NOISE_FLOOR)) / settings.strength
            return enlarge(observed, blur, factor, noise, job.check, recurrence=settings.recurrence)

        return restore_tiles(
            job, Picture.read(images[index]), method, _OVERLAP, 1 / len(images), factor
        )

    return [one(index) for index in range(len(images))]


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
)
