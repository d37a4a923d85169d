"""Settings that every task with a soup or a graph cut shares."""

from typing import Literal

from ..descriptors.settings import Device
from ..pipeline.settings import Settings, setting

ProposalKind = Literal["none", "sam2"]


class Proposals(Settings):
    kind: ProposalKind = setting(
        "none", "sam2 adds the segments of a pretrained network to the soup. It needs an extra."
    )
    model: str = setting(
        "facebook/sam2.1-hiera-tiny",
        "For sam2: a model's name on huggingface.co, or a local folder that holds one.",
        advanced=True,
    )
    device: Device = setting(
        "auto", "For sam2: where the network runs: auto, cpu, cuda, cuda:N or mps.", advanced=True
    )


class Soup(Settings):
    hierarchies: int = setting(
        6, "In how many different ways superpixels are merged into segments.", ge=1, le=6
    )


class GraphCut(Settings):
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
