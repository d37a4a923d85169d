"""Blind super-resolution."""

from typing import Any, Unpack

from ...common.errors import BadImages
from ...optics.restored import JPEG_FILES, KERNEL_FILES, restored_files
from ...pipeline.inputs import IMAGES
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from ...pipeline.values import Values
from .result import Upscaled
from .settings import UpscaleSettings
from .stages import KERNEL, RESULT

MAX_RESULT_PIXELS = 400_000_000


def _check(inputs: Values, settings: UpscaleSettings) -> None:
    factor = settings.result.factor
    if faults := {
        item: f"At {factor} times, {item.name} would be over {MAX_RESULT_PIXELS // 10**6} "
        "megapixels. Crop it, or choose a smaller factor."
        for item in inputs[IMAGES]
        if item.shape[0] * item.shape[1] * factor**2 > MAX_RESULT_PIXELS
    }:
        raise BadImages(faults)


UPSCALE = Task(
    "Upscale",
    UpscaleSettings,
    (KERNEL, RESULT),
    Upscaled,
    outputs=(restored_files("upscaled"), JPEG_FILES, KERNEL_FILES),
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
