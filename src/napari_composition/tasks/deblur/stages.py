"""The stages of deblurring, and their layers."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...execution.checking import check_images
from ...execution.job import Job
from ...execution.memory import at_once
from ...formats.intake import array_items
from ...images.item import Collection, Item
from ...optics.fourier import shrink
from ...optics.intensities import Intensities
from ...optics.settings import Sharpening
from ...optics.stages import WORKING_BYTES, for_each_image, kernel_sheet, result_view
from ...pipeline.inputs import IMAGES
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import Planes, View
from .finding import Blur, Region, find_blur, read_scene
from .non_blind import deconvolve_picture
from .recurrence import recurrence_map
from .settings import REFERENCE, REGION, BlurEstimation

_MAP_PIXELS = 1_000_000


def _find_kernels(
    job: Job,
    settings: BlurEstimation,
    images: Collection,
    region: Region | None,
    reference: int | None,
) -> list[Blur]:
    work = partial(find_blur, job=job, settings=settings, region=region)
    if reference is None:
        check_images(job, images)
        return job.spread(work, images, at_once=at_once(images, WORKING_BYTES))
    return job.spread(work, [images[reference]]) * len(images)


def _sharpen(job: Job, settings: Sharpening, item: Item, blur: Blur) -> NDArray:
    return deconvolve_picture(
        job, read_scene(item), blur.kernel, settings.strength, is_curved=blur.is_curved
    )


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
