"""Settings of detection."""

from typing import ClassVar, Literal

from ...actions.settings import ActionSettings
from ...descriptors.settings import DescriptorSettings
from ...pipeline.inputs import IMAGES
from ...pipeline.settings import Settings, TaskSettings, setting
from .inputs import TEMPLATE

StructureKind = Literal["self-similarity+hog", "self-similarity", "hog", "dinov2"]


class TemplateDescriptors(DescriptorSettings):
    kind: StructureKind = setting(
        "self-similarity+hog",
        "What is compared besides colour: local layout (self-similarity), edges (hog) or both. "
        "With dinov2, a pretrained network also judges each box that those two have found.",
    )
    detail: int = setting(
        46,
        "The template is analysed with as many pixels as a square of this side. Raise it if fine "
        "detail tells your objects apart.",
        ge=24,
        le=128,
    )


class Matching(Settings):
    smallest: float = setting(0.5, "The least size, against the template's.", ge=0.1, le=1)
    largest: float = setting(2.0, "The greatest size, against the template's.", ge=1, le=8)
    rotation: bool = setting(
        False,
        "Also find objects that are turned, by any angle. It takes two to three times as long.",
    )
    colour: float = setting(
        1.0, "How much it helps to have the template's colours. It is never required.", ge=0, le=3
    )
    size_cost: float = setting(
        0.15, "What twice or half the template's size takes off a score.", advanced=True, ge=0, le=1
    )


class Candidates(Settings):
    overlap: float = setting(
        0.2, "Of two boxes with a higher intersection over union, one is dropped.", ge=0, le=0.9
    )
    most: int = setting(1000, "The most boxes in one image.", ge=1, le=100_000)
    judged: int = setting(
        25, "The same for dinov2, whose network must see each box.", ge=1, le=10_000
    )


class Boxes(Settings):
    threshold: float = setting(
        0.36, "Boxes that score less are left out, except for the very best.", ge=0, le=1
    )


class DetectSettings(TaskSettings):
    """Find a template in images, whatever its colour, texture and size."""

    task: ClassVar[str] = "detect"
    inputs: ClassVar = (IMAGES, TEMPLATE)
    shortcuts: ClassVar = {"rotation": "likelihood.rotation"}

    descriptors: TemplateDescriptors = TemplateDescriptors()
    likelihood: Matching = Matching()
    candidates: Candidates = Candidates()
    boxes: Boxes = Boxes()


class Sizes(Settings):
    smallest: float = setting(0.55, "The least size, against the template's.", ge=0.2, le=1)
    largest: float = setting(1.8, "The greatest size, against the template's.", ge=1, le=4)


class ActionBoxes(Settings):
    threshold: float = setting(
        0.8, "Boxes that score less are left out, except for the very best.", ge=0.05, le=1
    )


class DetectActionSettings(ActionSettings):
    """Find the action of the first video, a short clip, in the second."""

    task: ClassVar[str] = "detect_action"

    likelihood: Sizes = Sizes()
    boxes: ActionBoxes = ActionBoxes()
