"""The stages of upscaling, and their layers."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...execution.checking import check_images
from ...execution.job import Job
from ...execution.memory import at_once
from ...images.item import Collection, Item
from ...optics.denoise import noise_level
from ...optics.denoising import denoised
from ...optics.intensities import Intensities
from ...optics.inversion import NOISY
from ...optics.noise import measure_noise
from ...optics.overlays import without_overlays
from ...optics.patches import Floats, most_textured_window
from ...optics.restore import restore_tiles
from ...optics.stages import WORKING_BYTES, for_each_image, kernel_sheet, result_view
from ...pipeline.inputs import IMAGES
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import View
from . import lens
from .enlarge import NOISE_FLOOR, enlarge
from .settings import Enlarging, LensEstimation
from .weights import WEIGHTS

_OVERLAP = 12
_SPECK = 1.0  # of the contrast. A crisp picture has fainter specks of its own
_LEFT_NOISE = 0.5  # the error that denoising leaves, as a share of the noise


def _find_lenses(job: Job, settings: LensEstimation, images: Collection) -> list[NDArray]:
    check_images(job, images)
    if not settings.recurrence:
        return [lens.TYPICAL] * len(images)
    return job.spread(partial(_find_lens, job=job), images, at_once=at_once(images, WORKING_BYTES))


def _read_scene(item: Item) -> Intensities:
    """Curved outlines are left in, since they would be put back with steps."""
    return without_overlays(Intensities.read(item), _SPECK, any_shape=False)


def _find_lens(item: Item, job: Job) -> NDArray:
    grey, _ = _read_scene(item).grey()
    grey = grey[most_textured_window(grey, lens.WINDOW)].copy()
    is_noisy = noise_level(grey) > NOISY
    if is_noisy:  # noise passes for detail, and so for a narrow kernel
        grey = denoised(grey, check=job.check)
    return lens.estimate_covariance(grey, job.check, WEIGHTS.widening, was_noisy=is_noisy)


def _enlarge(job: Job, settings: Enlarging, item: Item, covariance: NDArray) -> NDArray:
    factor = settings.factor
    blur = lens.gaussian(covariance, factor)
    picture, floor = _read_scene(item), NOISE_FLOOR
    level = noise_level(picture.grey()[0])
    if level > NOISY and (found := measure_noise([picture.channels])):  # letters have a level too
        picture = replace(picture, channels=denoised(picture.channels, found, check=job.check))
        floor = _LEFT_NOISE * level

    def method(observed: Floats, noise: Floats, *_: object) -> Floats:
        noise = np.hypot(noise, floor) / settings.strength
        return enlarge(
            observed,
            blur,
            factor,
            noise,
            job.check,
            recurrence=settings.recurrence,
            detail_error=WEIGHTS.detail_error,
        )

    return restore_tiles(job, picture, method, _OVERLAP, factor)


def _show_kernel(values: Values) -> list[View]:
    tip = "The blur with which each image was sampled. The wider it is, the more can be restored."
    return [kernel_sheet([lens.gaussian(found, 2) for found in values[KERNEL]], tip)]


def _show_result(values: Values) -> list[View]:
    return [result_view("upscaled", values)]


KERNEL = Stage("kernel", "Finding the kernel", _find_lenses, (IMAGES,), _show_kernel, seeded=False)


RESULT = Stage(
    "result",
    "Enlarging",
    for_each_image(_enlarge),
    (IMAGES, KERNEL),
    _show_result,
    cost=6,
    seeded=False,
)
