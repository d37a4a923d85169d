"""Blind denoising."""

from typing import Any, Unpack

from ...optics.restored import JPEG_FILES, restored_files
from ...pipeline.inputs import IMAGES
from ...pipeline.outputs import TableFile
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from ...pipeline.values import Values
from .result import Denoised
from .settings import DenoiseSettings
from .stages import NOISE, RESULT, SCENES


def _joins_planes(inputs: Values, settings: DenoiseSettings) -> bool:
    has_stack = any(item.origin.count > 1 for item in inputs[IMAGES])
    return bool(settings.planes.reach) and (has_stack or settings.planes.frames)


DENOISE = Task(
    "Denoise",
    DenoiseSettings,
    (SCENES, NOISE, RESULT),
    Denoised,
    outputs=(restored_files("denoised"), JPEG_FILES, TableFile("noise.csv", Denoised._noise_table)),
    is_per_image=True,
    joins_images=_joins_planes,
    sample="noise",
)


def denoise(image: Any, strength: float | None = None, **options: Unpack[Options]) -> Denoised:
    """Remove an image's noise, which is measured from the image itself.

    Parameters
    ----------
    image
        An array or a file. The planes of a stack or a video lend each other their patches. Of a
        list or a folder, each image is done by itself.
    strength
        1 (the default) removes the noise that was measured. Less keeps more faint detail.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    return call(DENOISE, {IMAGES: image}, options, result={"strength": strength})
