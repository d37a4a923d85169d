"""Deconvolution with a known kernel."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Unpack

from numpy.typing import ArrayLike, NDArray

from ...common.errors import InputError
from ...optics.restored import Restored
from ...optics.settings import Sharpening
from ...pipeline.inputs import IMAGES, Input
from ...pipeline.runner import Options, call
from ...pipeline.settings import TaskSettings
from ...pipeline.task import Task
from ...pipeline.values import Values
from .psf import as_kernel
from .stages import RESULT, Blur


@dataclass(frozen=True, eq=False)
class KnownKernel(Input[tuple[Blur, ...]]):
    """Stands in for the stage that estimates one kernel for each image."""

    def coerce(self, given: Any, known: Values) -> tuple[Blur, ...]:
        kernel = as_kernel(given)
        for item in known[IMAGES]:
            if max(kernel.shape) > max(item.shape) or min(kernel.shape) > min(item.shape):
                raise InputError(
                    f"The kernel {kernel.shape} is larger than {item.name} {item.shape}."
                )
        return (Blur(kernel, []),) * len(known[IMAGES])


_KERNEL = KnownKernel("kernel")


class DeconvolveSettings(TaskSettings):
    """Remove a known blur."""

    task: ClassVar[str] = "deconvolve"
    inputs: ClassVar = (IMAGES, _KERNEL)
    result: Sharpening = Sharpening()


_DECONVOLVE = Task("Deconvolve", DeconvolveSettings, (RESULT,), Restored)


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
