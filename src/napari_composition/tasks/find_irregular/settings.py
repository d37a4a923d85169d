"""Settings of the search for irregularities."""

from typing import ClassVar, Literal

from ...actions.settings import ActionSettings, Tries
from ...descriptors.settings import DescriptorSettings, WorkingCopies
from ...pipeline.corrections import ACCEPTED, CORRECTIONS
from ...pipeline.inputs import IMAGES, LENGTHS, Derived, References, Videos
from ...pipeline.model import MODEL
from ...pipeline.settings import Settings, TaskSettings, setting

CueKind = Literal["contrast+hog", "hog+colour", "hog", "colour", "self-similarity", "dinov2"]

REFERENCES = References(
    "references", "A folder or files without faults. Otherwise each image is composed from itself."
)
# How many of the videos are examined. The others are their references.
EXAMINED = Derived("examined", derive=lambda _: 1, is_recorded=True)


class FaultDescriptors(DescriptorSettings):
    kind: CueKind = setting(
        "contrast+hog",
        "What is compared. The default takes local contrast and colour for small faults, and "
        "edges at two scales for wide ones. dinov2 adds a pretrained network (an optional extra).",
    )


class Composing(Settings):
    surroundings: float = setting(
        0.2,
        "Without references: no part may be composed from nearer than this share of the image. "
        "Make it wider than what you look for.",
        ge=0.02,
        le=0.45,
    )
    pieces: float = setting(
        1.0, "How much more a match costs if its neighbours do not share it.", ge=0, le=5
    )
    mirror: bool = setting(True, "Mirror images of the references are regular too.")
    partners: int = setting(
        60, "The most references to compose one image from.", advanced=True, ge=1, le=1000
    )


class Maps(Settings):
    smoothing: float = setting(1.0, "Higher favours wide, faint faults over specks.", ge=0, le=5)
    border: float = setting(
        0.6, "Weight of the image's rim, where things are cut off.", advanced=True, ge=0, le=1
    )


class Flagging(Settings):
    false_alarms: float = setting(
        0.05,
        "The share of images without faults that may fail. It takes two references or more.",
        ge=0.001,
        le=0.5,
    )
    threshold: float = setting(
        0.0,
        "The mask holds what scores more, and its image fails. 0 sets it from the false alarms, "
        "or to 1.5 where there are too few references.",
        ge=0,
        le=10,
    )


class IrregularSettings(TaskSettings):
    """Find what cannot be composed from references, or from the rest of the image."""

    task: ClassVar[str] = "find_irregular"
    inputs: ClassVar = (IMAGES, REFERENCES, CORRECTIONS, ACCEPTED, MODEL)

    copies: WorkingCopies = WorkingCopies()
    descriptors: FaultDescriptors = FaultDescriptors()
    regions: Composing = Composing()
    irregularity: Maps = Maps()
    masks: Flagging = Flagging()


class IrregularBehaviourSettings(ActionSettings):
    """Find behaviour in the first video that cannot be composed from the other, regular ones."""

    task: ClassVar[str] = "irregular_behaviour"
    inputs: ClassVar = (Videos(), LENGTHS, EXAMINED)

    irregularity: Tries = Tries()
