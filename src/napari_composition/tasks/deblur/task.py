"""Blind deblurring, and deconvolution with a known kernel."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from operator import index as as_index
from os import PathLike
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.errors import InputError
from ...execution.checking import check_images
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.progress import ProgressLike
from ...execution.spool import Spool
from ...formats.intake import Collection, Item, array_items, as_collection
from ...optics import kernels, shake
from ...optics.fourier import shrink
from ...optics.intensities import Picture
from ...optics.patches import Floats
from ...optics.recurrence import recurrence_map
from ...optics.restore import deconvolve_picture
from ...optics.restored import (
    WORKING_BYTES,
    Restored,
    RestoredWithKernel,
    kernel_sheet,
    result_view,
)
from ...optics.settings import DeblurSettings, DeconvolveSettings, Shake, Sharpening
from ...pipeline.settings import SettingsLike
from ...pipeline.stages import Stage, Task
from ...pipeline.views import Planes, View
from . import verdict
from .psf import as_kernel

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

    layer_files: ClassVar = {"deblurred": "restored"}

    @property
    def notes(self) -> list[str]:
        return [blur.note for blur in self.values["kernel"]]

    @property
    def kernels(self) -> list[NDArray]:
        return [blur.kernel for blur in self.values["kernel"]]


def deblur(
    image: Any,
    *,
    region: Sequence[float] | None = None,
    reference: int | None = None,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> Deblurred:
    """Remove an unknown blur from an image, or from each one of a stack or folder.

    The kernel is estimated inside `region` (top, left, bottom, right), if that is given. With
    `reference`, it is estimated on the image of that index and applied to all of them.
    """
    if region is not None and (np.shape(region) != (4,) or not np.isfinite(region).all()):
        raise InputError(f"region must be (top, left, bottom, right), not {region!r}.")
    return DEBLUR.run(
        DeblurSettings.coerce(settings, seed=seed),
        progress,
        executor,
        axes=axes,
        images=as_collection(image, axes),
        region=None if region is None else tuple(round(edge) for edge in region),
        reference=None if reference is None else as_index(reference),
    )


def deconvolve(
    image: Any,
    kernel: ArrayLike | PathLike[str],
    *,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> NDArray:
    """Remove a known blur, keeping the light of each object.

    `kernel` is an array or a file. It is a convolution kernel with its centre at `size // 2`, or
    a measured point spread function, whose background is removed and whose bead is centred.
    """
    images, blur = as_collection(image, axes), as_kernel(kernel)
    for item in images:
        if max(blur.shape) > max(item.shape) or min(blur.shape) > min(item.shape):
            raise InputError(f"The kernel {blur.shape} is larger than {item.name} {item.shape}.")
    known = Blur(blur, [])
    chosen = DeconvolveSettings.coerce(settings, seed=seed)
    return _DECONVOLVE.run(
        chosen, progress, executor, axes=axes, images=images, kernel=(known,) * len(images)
    ).image


def _find_kernels(
    job: Job, settings: Shake, images: Collection, region: Region | None, reference: int | None
) -> list[Blur]:
    work = partial(_find_kernel, job=job, settings=settings, region=region)
    if reference is None:
        check_images(job, images)
        return job.spread(work, images, at_once=at_once(images, WORKING_BYTES))
    if not 0 <= reference < len(images):
        raise InputError(f"reference is {reference}, but the images are 0 to {len(images) - 1}.")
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
    return Spool.spread(job, work, images, blurs, at_once=at_once(images, WORKING_BYTES))


def _sharpen_one(item: Item, blur: Blur, job: Job, strength: float) -> NDArray:
    return deconvolve_picture(job, Picture.read(item), blur.kernel, strength)


def _recurrence_view(name: str, item_at: Callable[[int], Item]) -> View:
    def draw(index: int) -> NDArray:
        grey, _ = Picture.read(item_at(index)).grey()
        return recurrence_map(shrink(grey, min(1, np.sqrt(_MAP_PIXELS / grey.size))))

    return Planes(name, "image", draw, {"colormap": "viridis", "contrast_limits": (0.5, 1.5)})


def _show_kernel(values: Mapping[str, Any]) -> list[View]:
    """One blur is shown as it evolved, several side by side."""
    blurs = list(dict.fromkeys(values["kernel"]))
    earlier = blurs[0].history[-9:-1] if len(blurs) == 1 else []
    return [
        _recurrence_view("recurrence before", values["images"].__getitem__),
        kernel_sheet("kernel", [*earlier, *(blur.kernel for blur in blurs)]),
    ]


def _show_result(values: Mapping[str, Any]) -> list[View]:
    def item_at(index: int) -> Item:
        pixels = np.atleast_3d(values["result"][index])
        return array_items(pixels, "result", "YXS" if values["images"][index].is_rgb else "YXC")[0]

    return [result_view("deblurred", values), _recurrence_view("recurrence after", item_at)]


_RESULT = Stage(
    "result", "Removing the blur", _sharpen, ("images", "kernel"), _show_result, seeded=False
)
DEBLUR = Task(
    "Deblur",
    DeblurSettings,
    (
        Stage(
            "kernel",
            "Finding the blur",
            _find_kernels,
            ("images", "region", "reference"),
            _show_kernel,
            cost=2,
            seeded=False,
        ),
        _RESULT,
    ),
    Deblurred,
)
_DECONVOLVE = Task("Deconvolve", DeconvolveSettings, (_RESULT,), Restored)
