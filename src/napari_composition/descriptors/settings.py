"""Settings of the stages that turn images into descriptors."""

from typing import Literal

from ..core.settings import Settings, redefault, setting

DescriptorKind = Literal["hog+colour", "hog", "colour", "self-similarity", "dinov2"]


class WorkingCopies(Settings):
    size: int = setting(
        256,
        "Images are analysed with as many pixels as a square of this side; masks are always "
        "refined at full size. Raise it if objects span less than a fiftieth of the image.",
        ge=96,
        le=1024,
    )


class Descriptors(Settings):
    kind: DescriptorKind = setting(
        "hog+colour",
        "What is compared: edges (hog), colour, both, local layout whatever the colours "
        "(self-similarity), or the features of a pretrained network (dinov2; an optional extra).",
    )
    model: str = setting(
        "facebook/dinov2-with-registers-small",
        "For dinov2: a model's name on huggingface.co, or a local folder that holds one.",
        advanced=True,
    )


class ShapeDescriptors(Descriptors):
    """For tasks that compare objects whatever their colours."""

    kind: DescriptorKind = redefault(Descriptors, "kind", "hog")
