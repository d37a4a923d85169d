"""Settings of video segmentation."""

from typing import ClassVar, Literal

from ...descriptors.settings import Descriptors
from ...pipeline.corrections import ACCEPTED, CORRECTIONS
from ...pipeline.inputs import HINTS, Frames
from ...pipeline.settings import Settings, TaskSettings, redefault, setting
from ...segmentation.settings import GraphCut


class FrameSize(Settings):
    size: int = setting(
        320,
        "Frames are analysed with as many pixels as a square of this side, in superpixels 8 "
        "wide. Raise it if objects span less than a twentieth of the frame.",
        ge=96,
        le=768,
    )


class Flow(Settings):
    gap: int = setting(
        6,
        "Where next frames show too little motion, frames this far apart are compared. Raise it "
        "for very slow objects.",
        ge=1,
        le=200,
    )


class Saliency(Settings):
    cue: Literal["auto", "motion", "appearance"] = setting(
        "auto",
        "What gives the first guess. Auto takes motion, and appearance if nothing ever moves.",
    )
    faint: float = setting(
        0.0, "Raise it to keep objects that move much less than the liveliest one.", ge=0, le=1
    )


class Matches(Settings):
    partners: int = setting(
        10, "In how many other frames each superpixel searches for a match.", ge=2, le=40
    )
    reach: int = setting(
        24,
        "How many frames away those may lie. Raise it if objects rest for longer than this.",
        ge=2,
        le=1000,
    )


class Voting(Settings):
    rounds: int = setting(10, "How often the votes are cast and counted.", ge=0, le=30)
    distant: float = setting(1.0, "Weight of the votes of matches in other frames.", ge=0, le=3)
    adjacent: float = setting(
        1.0, "Weight of the votes that follow the flow from the next frames.", ge=0, le=3
    )
    saliency: float = setting(1.0, "Weight of the first guess in each round.", ge=0, le=5)


class VideoMasks(GraphCut):
    smoothness: float = redefault(GraphCut, "smoothness", 1.5)
    colour_weight: float = redefault(GraphCut, "colour_weight", 2.0)
    colour_models: Literal["per image", "joint"] = setting(
        "joint", "Joint pools the colours of nearby frames.", advanced=True
    )


class SegmentVideoSettings(TaskSettings):
    """Find the moving objects in a video or a time-lapse."""

    task: ClassVar[str] = "segment_video"
    inputs: ClassVar = (Frames(), HINTS, CORRECTIONS, ACCEPTED)

    superpixels: FrameSize = FrameSize()
    motion: Flow = Flow()
    saliency: Saliency = Saliency()
    descriptors: Descriptors = Descriptors()
    matches: Matches = Matches()
    consensus: Voting = Voting()
    masks: VideoMasks = VideoMasks()
