"""Settings of segmenting at a point."""

from typing import ClassVar

from ...descriptors.settings import Descriptors, WorkingCopies
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.inputs import IMAGES
from ...pipeline.settings import Settings, TaskSettings, redefault, setting
from ...segmentation.settings import GraphCut, Proposals
from .inputs import CLICK, FURTHER, IMAGE, INDEX, POINT

SAMPLE_POINT = (0, 216, 336)  # on the first cup of the Cups sample
MOST_STEPS = 3  # from the best segment to another


class SelfSearch(Settings):
    searches: int = setting(
        24, "Searches of the image within itself. More are steadier.", ge=4, le=200
    )


class Windows(Settings):
    levels: int = setting(
        3, "Closer looks round the point, each a third as wide, for small objects.", ge=0, le=5
    )


class Choice(Settings):
    alternative: int = setting(
        0,
        "1 is the next larger segment round the point, and -1 the next smaller.",
        ge=-MOST_STEPS,
        le=MOST_STEPS,
    )
    size: float = setting(0.0, "Above 0 prefers larger segments; below 0, smaller.", ge=-6, le=6)
    composition: float = setting(
        1.0, "Weight of being easy to compose from itself, and hard from the rest.", ge=0, le=3
    )
    centring: float = setting(
        1.0, "How surely the point is in the object's middle.", advanced=True, ge=0, le=2
    )


class Outline(Settings):
    threshold: float = redefault(GraphCut, "threshold", 0.5)
    smoothness: float = redefault(GraphCut, "smoothness", 1.0)


class SegmentAtSettings(TaskSettings):
    """Segment the object under one point."""

    task: ClassVar[str] = "segment_at"
    inputs: ClassVar = (IMAGES, CLICK, INDEX, IMAGE, POINT, FURTHER, CORRECTIONS)

    copies: WorkingCopies = WorkingCopies()
    descriptors: Descriptors = Descriptors()
    regions: SelfSearch = SelfSearch()
    soup: Windows = Windows()
    proposals: Proposals = Proposals()
    likelihood: Choice = Choice()
    masks: Outline = Outline()
