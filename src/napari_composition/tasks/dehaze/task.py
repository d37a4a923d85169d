"""Blind dehazing."""

from typing import Any, Unpack

from numpy.typing import ArrayLike

from ...optics.restored import JPEG_FILES, restored_files
from ...pipeline.inputs import IMAGES
from ...pipeline.outputs import ImageFiles, TableFile
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from .result import Dehazed
from .settings import GIVEN_AIRLIGHT, DehazeSettings
from .stages import AIRLIGHT, PAIRS, RESULT, TRANSMISSION

DEHAZE = Task(
    "Dehaze",
    DehazeSettings,
    (PAIRS, AIRLIGHT, TRANSMISSION, RESULT),
    Dehazed,
    outputs=(
        restored_files("dehazed"),
        JPEG_FILES,
        ImageFiles("transmission", Dehazed.transmission_of, layer="transmission"),
        TableFile("airlights.csv", Dehazed._airlight_table),
    ),
    is_per_image=True,
    sample="fog",
)


def dehaze(image: Any, *, airlight: ArrayLike | None = None, **options: Unpack[Options]) -> Dehazed:
    """Remove haze.

    Parameters
    ----------
    image
        An array or a file. Of a stack, a list or a folder, each image is done by itself.
    airlight
        The colour of the haze, from 0 to 1 in each channel, in place of the estimate.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    return call(DEHAZE, {IMAGES: image, GIVEN_AIRLIGHT: airlight}, options)
