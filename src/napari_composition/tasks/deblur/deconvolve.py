"""Deconvolution with a known kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Any, ClassVar, Unpack

from numpy.typing import ArrayLike, NDArray

from ...common.errors import InputError
from ...execution.job import Job
from ...execution.memory import at_once
from ...images.item import Collection, Item
from ...optics.patches import Floats
from ...optics.restored import Restored
from ...optics.settings import Sharpening
from ...optics.stages import WORKING_BYTES
from ...pipeline.inputs import IMAGES, Input
from ...pipeline.runner import Options, call
from ...pipeline.settings import TaskSettings
from ...pipeline.stages import Stage
from ...pipeline.task import Task
from ...pipeline.values import Values
from .finding import Blur, read_scene
from .linearity import is_curved
from .psf import as_kernel
from .settings import Tone, Toning
from .stages import RESULT


@dataclass(frozen=True, eq=False)
class KnownKernel(Input[Floats]):
    def coerce(self, given: Any, known: Values) -> Floats:
        kernel = as_kernel(given)
        for item in known[IMAGES]:
            if max(kernel.shape) > max(item.shape) or min(kernel.shape) > min(item.shape):
                raise InputError(
                    f"The kernel {kernel.shape} is larger than {item.name} {item.shape}."
                )
        return kernel


_KERNEL = KnownKernel("given_kernel")


def _find_tones(job: Job, settings: Toning, images: Collection, kernel: Floats) -> Sequence[Blur]:
    work = partial(_with_tone, kernel=kernel, tone=settings.tone)
    return job.spread(work, images, at_once=at_once(images, WORKING_BYTES))


def _with_tone(item: Item, kernel: Floats, tone: Tone) -> Blur:
    return Blur(kernel, [], is_curved=is_curved(item, read_scene(item), kernel, tone))


_TONES = Stage(
    "kernel", "Finding the tone curve", _find_tones, (IMAGES, _KERNEL), lambda _: (), cost=0.1
)


class DeconvolveSettings(TaskSettings):
    """Remove a known blur."""

    task: ClassVar[str] = "deconvolve"
    inputs: ClassVar = (IMAGES, _KERNEL)
    kernel: Toning = Toning()
    result: Sharpening = Sharpening()


_DECONVOLVE = Task(
    "Deconvolve", DeconvolveSettings, (_TONES, replace(RESULT, needs=(IMAGES, _TONES))), Restored
)


def deconvolve(
    image: Any, kernel: ArrayLike | PathLike[str], **options: Unpack[Options]
) -> NDArray:
    """Remove a known blur, keeping the light of each object.

    Parameters
    ----------
    image
        An array or a file. Of a stack, a list or a folder, each image is done by itself.
    kernel
        An array or a file: a convolution kernel with its centre at `size // 2`, or a measured
        point spread function, whose background is removed and whose bead is centred.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    return call(_DECONVOLVE, {IMAGES: image, _KERNEL: kernel}, options).image
