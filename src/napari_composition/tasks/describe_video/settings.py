"""Settings of describing a video."""

from typing import ClassVar

from ...actions.settings import AnyKind, Clips
from ...pipeline.inputs import IMAGES, LENGTHS, Derived, Frames
from ...pipeline.settings import TaskSettings


class DescribeVideoSettings(TaskSettings):
    """Describe what happens at each spot of a video, whatever it looks like."""

    task: ClassVar[str] = "describe_video"
    inputs: ClassVar = (Frames(), Derived(LENGTHS.name, derive=lambda known: (len(known[IMAGES]),)))

    clips: Clips = Clips()
    descriptors: AnyKind = AnyKind()
