"""Settings of the stages that turn images into descriptors."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator

from ..pipeline.settings import Settings, redefault, setting

Family = Literal["handcrafted", "learned"]
DescriptorKind = Literal["hog+colour", "hog", "colour", "self-similarity", "dinov2"]


def _device_name(name: str) -> str:
    """Whether the device is there is a matter for the run: settings travel between machines."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]?))?", name):
        raise ValueError("it must be auto, cpu, mps, cuda, or cuda with a number such as cuda:1")
    return name


Device = Annotated[str, AfterValidator(_device_name)]


class WorkingCopies(Settings):
    size: int = setting(
        256,
        "Images are analysed with as many pixels as a square of this side; masks are always "
        "refined at full size. Raise it if objects span less than a fiftieth of the image.",
        ge=96,
        le=1024,
    )


class DescriptorSettings(Settings):
    """Each task narrows `kind` to those that it takes."""

    kind: str
    model: str = setting(
        "facebook/dinov2-with-registers-small",
        "For dinov2: a model's name on huggingface.co, or a local folder that holds one.",
        advanced=True,
    )
    device: Device = setting(
        "auto",
        "For dinov2: where the network runs. auto takes a GPU if there is one; the others are "
        "cpu, cuda, cuda:N for one of several GPUs, and mps for Apple's.",
        advanced=True,
    )

    @property
    def family(self) -> Family:
        return "learned" if self.kind == "dinov2" else "handcrafted"


class Descriptors(DescriptorSettings):
    kind: DescriptorKind = setting(
        "hog+colour",
        "What is compared: edges (hog), colour, both, local layout whatever the colours "
        "(self-similarity), or the features of a pretrained network (dinov2; an optional extra).",
    )

    def family_default(self) -> "Descriptors":
        """The default kind of the same family."""
        return Descriptors(**self.model_dump(exclude=None if self.kind == "dinov2" else {"kind"}))


class ShapeDescriptors(Descriptors):
    """For tasks that compare objects whatever their colours."""

    kind: DescriptorKind = redefault(Descriptors, "kind", "hog")
