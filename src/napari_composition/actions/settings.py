"""Settings of the tasks on actions."""

from typing import ClassVar, Literal

from ..compose.settings import Regions
from ..pipeline.settings import Settings, TaskSettings, redefault, setting
from ..tasks.cluster.settings import Clusters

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


class DescribeVideoSettings(TaskSettings):
    """Describe what happens at each spot of a video, whatever it looks like."""

    task: ClassVar[str] = "describe_video"

    clips: Clips = Clips()
    descriptors: AnyKind = AnyKind()


class ActionSettings(TaskSettings):
    clips: Clips = Clips()
    descriptors: AviOnly = AviOnly()


class Search(Regions):
    partners: int = redefault(Regions, "partners", 40)
    samples: int = redefault(Regions, "samples", 20)


class ClusterVideosSettings(ActionSettings):
    """Sort videos by what happens in them."""

    task: ClassVar[str] = "cluster_videos"

    regions: Search = Search()
    clusters: Clusters = Clusters()


class Tries(Settings):
    samples: int = redefault(Regions, "samples", 20)


class CompareVideosSettings(ActionSettings):
    """Measure how well the action in the first video can be composed from the others."""

    task: ClassVar[str] = "compare_videos"

    savings: Tries = Tries()


class IrregularBehaviourSettings(ActionSettings):
    """Find behaviour in the first video that cannot be composed from the other, regular ones."""

    task: ClassVar[str] = "irregular_behaviour"

    irregularity: Tries = Tries()


class Sizes(Settings):
    smallest: float = setting(0.55, "The least size, against the template's.", ge=0.2, le=1)
    largest: float = setting(1.8, "The greatest size, against the template's.", ge=1, le=4)


class Boxes(Settings):
    threshold: float = setting(
        0.8, "Boxes that score less are left out, except for the very best.", ge=0.05, le=1
    )


class DetectActionSettings(ActionSettings):
    """Find the action of the first video, a short clip, in the second."""

    task: ClassVar[str] = "detect_action"

    likelihood: Sizes = Sizes()
    boxes: Boxes = Boxes()
