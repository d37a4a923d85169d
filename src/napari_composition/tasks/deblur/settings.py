"""The inputs and settings of deblurring."""

from typing import ClassVar, Literal

from ...optics.settings import SAVING_SHORTCUTS, Saving, Sharpening
from ...pipeline.inputs import IMAGES, ImageIndex, Numbers
from ...pipeline.settings import Settings, TaskSettings, setting

REGION = Numbers(
    "region",
    "Estimate the kernel inside this rectangle.",
    kind=int,
    parts=("top", "left", "bottom", "right"),
)
REFERENCE = ImageIndex(
    "reference", "Estimate one kernel, on the image of this index (from 0), and use it for all."
)
Tone = Literal["auto", "linear", "camera"]


class Toning(Settings):
    tone: Tone = setting(
        "auto",
        'Whether the values are proportional to the light ("linear"), as from a microscope, or '
        'have been through a tone curve ("camera"), as in a JPEG.',
    )


class BlurEstimation(Toning):
    least_blur: float = setting(
        1.5,
        "Images whose blur has a smaller radius than this, in pixels, are left as they are.",
        ge=0,
        le=20,
    )
    verify: bool = setting(
        True, "Leave an image as it is unless removing the blur is seen to improve it."
    )
    quick: bool = setting(
        False, "Find a rougher kernel in a third of the time, as Preview does.", advanced=True
    )
    recurrence: bool = setting(
        True, "Use patch recurrence. Without it, only the gradient prior is left.", advanced=True
    )


class DeblurSettings(TaskSettings):
    """Remove camera shake or defocus without knowing the blur."""

    task: ClassVar[str] = "deblur"
    inputs: ClassVar = (IMAGES, REGION, REFERENCE)
    shortcuts: ClassVar = SAVING_SHORTCUTS
    kernel: BlurEstimation = BlurEstimation()
    result: Sharpening = Sharpening()
    saving: Saving = Saving()
