"""Blind deblurring."""

from collections.abc import Sequence
from typing import Any, Unpack

from ...optics.restored import JPEG_FILES, KERNEL_FILES, restored_files
from ...pipeline.inputs import IMAGES
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from .result import Deblurred
from .settings import REFERENCE, REGION, DeblurSettings
from .stages import KERNEL, RESULT

DEBLUR = Task(
    "Deblur",
    DeblurSettings,
    (KERNEL, RESULT),
    Deblurred,
    outputs=(restored_files("deblurred"), JPEG_FILES, KERNEL_FILES),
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
