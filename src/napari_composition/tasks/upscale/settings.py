"""The settings of upscaling."""

from typing import ClassVar, Literal

from ...optics.settings import SAVING_SHORTCUTS, Saving, Sharpening
from ...pipeline.settings import Settings, TaskSettings, setting


class LensEstimation(Settings):
    recurrence: bool = setting(
        True, "Find the kernel from patch recurrence. Else a typical one is assumed.", advanced=True
    )


class Enlarging(Sharpening):
    factor: Literal[2, 3, 4] = setting(2, "How many times larger each side becomes.")
    recurrence: bool = setting(
        True, "Add the detail that the image's own patches show at a larger scale.", advanced=True
    )


class UpscaleSettings(TaskSettings):
    """Enlarge an image with the detail that recurs in it across scales."""

    task: ClassVar[str] = "upscale"
    shortcuts: ClassVar = {"factor": "result.factor", **SAVING_SHORTCUTS}
    kernel: LensEstimation = LensEstimation()
    result: Enlarging = Enlarging()
    saving: Saving = Saving()
