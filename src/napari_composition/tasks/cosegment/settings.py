"""Settings of co-segmentation."""

from typing import ClassVar, Literal

from ...compose.settings import Affinities, Rarity, Regions
from ...descriptors.settings import Descriptors, WorkingCopies
from ...pipeline.inputs import HINTS, IMAGES
from ...pipeline.settings import Settings, TaskSettings, setting

Layout = Literal["auto", "large objects", "bright spots", "dark spots"]


class Soup(Settings):
    hierarchies: int = setting(
        6, "In how many different ways superpixels are merged into segments.", ge=1, le=6
    )


class Likelihood(Settings):
    layout: Layout = setting(
        "auto", "One or a few large objects in each image, or a field of many small ones."
    )
    prior: float = setting(
        1.0, "Weight of looking like an object: closed, distinct, clear of the border.", ge=0, le=3
    )
    recurrence: float = setting(1.0, "Weight of the shared regions' affinities.", ge=0, le=3)
    hints: float = setting(
        1.0, "How strongly strokes steer the other images. Where they lie, they always hold.",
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
    drop_absent: bool = setting(
        True,
        "Give an empty mask to an image that clearly lacks what the others share. Off only "
        "flags it as doubtful.",
        advanced=True,
    )


class Masks(Settings):
    threshold: float = setting(
        0.5, "Likelihood at which object and background tie. Lower grows masks.", ge=0.02, le=0.98
    )
    smoothness: float = setting(1.0, "Higher gives simpler outlines.", ge=0, le=10)
    colour_models: Literal["per image", "joint"] = setting(
        "per image", "Joint helps where the object has the same colours everywhere.", advanced=True
    )
    colour_weight: float = setting(
        1.0, "How far colours may overrule the likelihood.", advanced=True, ge=0, le=5
    )


class Objects(Settings):
    split: Literal["auto", "yes", "no"] = setting(
        "auto", "Part touching objects at their necks. Auto does so in fields of spots."
    )
    min_area: int = setting(
        0, "Objects of fewer pixels get no number and no row in the table.", ge=0, le=10**7
    )


class CosegmentSettings(TaskSettings):
    """Find the object that a set of images share."""

    task: ClassVar[str] = "cosegment"
    inputs: ClassVar = (IMAGES, HINTS)

    copies: WorkingCopies = WorkingCopies()
    descriptors: Descriptors = Descriptors()
    rarity: Rarity = Rarity()
    regions: Regions = Regions()
    affinities: Affinities = Affinities()
    soup: Soup = Soup()
    likelihood: Likelihood = Likelihood()
    consensus: Consensus = Consensus()
    masks: Masks = Masks()
    objects: Objects = Objects()
