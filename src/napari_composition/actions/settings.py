"""The settings that the tasks on actions share."""

from typing import ClassVar, Literal

from ..compose.settings import Regions
from ..pipeline.inputs import LENGTHS, Input, Videos
from ..pipeline.settings import Settings, TaskSettings, redefault, setting

VideoKind = Literal["avi", "self-similarity"]


class Clips(Settings):
    size: int = setting(
        112, "Frames are analysed with as many pixels as a square of this side.", ge=32, le=512
    )


class AnyKind(Settings):
    kind: VideoKind = setting(
        "avi",
        "How each spot changes over time (avi: 18 values, for a still camera), or where it recurs "
        "nearby in space and time (self-similarity: 182 values).",
    )


class AviOnly(Settings):
    kind: Literal["avi"] = setting("avi", "How each spot changes over time.")


class ActionSettings(TaskSettings):
    inputs: ClassVar[tuple[Input, ...]] = (Videos(), LENGTHS)

    clips: Clips = Clips()
    descriptors: AviOnly = AviOnly()


class Tries(Settings):
    samples: int = redefault(Regions, "samples", 20)
