"""The entries of File > Open Sample."""

from functools import partial
from typing import Any

import numpy as np

from ..samples import SAMPLES

_VIDEOS = {"passers_by", "exercises", "clips", "search", "crowd"}


def _layers(key: str) -> list[tuple[Any, dict[str, Any], str]]:
    """One layer. A padded stack notes its images' names and true sizes, which the widgets read."""
    names, images = zip(*SAMPLES[key]().items(), strict=True)
    if len(images) == 1:
        return [(images[0], {"name": names[0]}, "image")]
    sizes = [image.shape[:2] for image in images]
    stack = np.zeros((len(images), *np.max([image.shape for image in images], 0)), images[0].dtype)
    for plane, image in zip(stack, images, strict=True):
        plane[: image.shape[0], : image.shape[1]] = image
    metadata = {"names": list(names), "sizes": sizes}
    slider = "frame" if key in _VIDEOS else "image"
    keywords = {"name": key, "metadata": metadata, "axis_labels": (slider, "-2", "-1")}
    return [(stack, keywords, "image")]


def __getattr__(key: str) -> Any:
    """Each key of `SAMPLES` is a function here, for the manifest to name."""
    if key not in SAMPLES:
        raise AttributeError(key)
    return partial(_layers, key)
