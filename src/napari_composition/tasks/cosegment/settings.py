"""Settings of co-segmentation."""

from typing import ClassVar, Literal

from ...compose.settings import Affinities, Rarity, TurningRegions
from ...descriptors.settings import Descriptors, WorkingCopies
from ...pipeline.corrections import ACCEPTED, CORRECTIONS
from ...pipeline.inputs import HINTS, IMAGES
from ...pipeline.model import MODEL
from ...pipeline.settings import Settings, TaskSettings, setting
from ...segmentation.settings import GraphCut, Proposals, Soup

Layout = Literal["auto", "large objects", "bright spots", "dark spots"]


class Likelihood(Settings):
    layout: Layout = setting(
        "auto", "One or a few large objects in each image, or a field of many small ones."
    )
    prior: float = setting(
        1.0, "Weight of looking like an object: closed, distinct, clear of the border.", ge=0, le=3
    )
    recurrence: float = setting(1.0, "Weight of the shared regions' affinities.", ge=0, le=3)
    hints: float = setting(
        1.0, "How strongly strokes that say which object is meant steer the other images.",
        ge=0, le=3,
    )  # fmt: skip
    density_only: bool = setting(
        False, "Score segments by affinity density alone, as in the paper.", advanced=True
    )
    best_segments: int = setting(
        100, "How many of the best segments over a pixel are averaged.", advanced=True, ge=1, le=500
    )


class Consensus(Settings):
    rounds: int = setting(2, "How often the images score each other's objects.", ge=0, le=10)
    strength: float = setting(1.0, "Weight of the other images' votes.", ge=0, le=3)
    rescore: bool = setting(
        True,
        "Score the soup again with each round's votes. Off only averages, as in the paper.",
        advanced=True,
    )
    revise: bool = setting(
        True, "For dinov2: drop what only some of the images share, in a last round.", advanced=True
    )
    drop_absent: bool = setting(
        True,
        "Give an empty mask to an image that clearly lacks what the others share. Off only "
        "flags it as doubtful.",
        advanced=True,
    )


class Objects(Settings):
    split: Literal["auto", "yes", "no"] = setting(
        "auto", "Part touching objects. Auto does so in fields of small objects."
    )
    min_area: int = setting(
        0, "Objects of fewer pixels get no number and no row in the table.", ge=0, le=10**7
    )


class CosegmentSettings(TaskSettings):
    """Find the object that a set of images share."""

    task: ClassVar[str] = "cosegment"
    inputs: ClassVar = (IMAGES, HINTS, CORRECTIONS, ACCEPTED, MODEL)
    shortcuts: ClassVar = {"turns": "regions.turns"}

    copies: WorkingCopies = WorkingCopies()
    descriptors: Descriptors = Descriptors()
    rarity: Rarity = Rarity()
    regions: TurningRegions = TurningRegions()
    affinities: Affinities = Affinities()
    soup: Soup = Soup()
    proposals: Proposals = Proposals()
    likelihood: Likelihood = Likelihood()
    consensus: Consensus = Consensus()
    masks: GraphCut = GraphCut()
    objects: Objects = Objects()
