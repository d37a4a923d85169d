"""The user's hints: strokes of object and background on some of the images."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.intake import Collection, Item
from ..core.pixels import resize

OBJECT, BACKGROUND = 1, 2


@dataclass(frozen=True)
class Strokes:
    """A private copy of one image's hints. Copies are equal when their pixels are."""

    key: bytes
    labels: NDArray[np.uint8] = field(compare=False, repr=False)

    def signs(self, shape: tuple[int, ...]) -> NDArray[np.float32]:
        """At any size: 1 under object strokes, -1 under background strokes, 0 elsewhere."""
        signs = (self.labels == OBJECT).astype(np.float32) - (self.labels == BACKGROUND)
        return np.sign(resize(signs, shape, nearest=shape[0] > len(signs)))


Hints = tuple[Strokes | None, ...]


def as_hints(hints: Any, images: Collection) -> Hints:
    """Check what the user passed as `hints=`: for each image, None or an array."""
    if hints is None:
        return (None,) * len(images)
    if getattr(hints, "ndim", None) == 2:
        hints = [hints]
    if not hasattr(hints, "__len__") or isinstance(hints, str | dict) or len(hints) != len(images):
        raise InputError(
            f"hints needs one entry, None or an array, for each of the {len(images)} images."
        )
    return tuple(_strokes(labels, item) for labels, item in zip(hints, images, strict=True))


def _strokes(labels: Any, item: Item) -> Strokes | None:
    if labels is None:
        return None
    labels = np.asarray(labels)
    if labels.shape != item.shape:
        raise InputError(f"The hints for {item.name} have shape {labels.shape}, not {item.shape}.")
    if not labels.any():
        return None
    if len(strange := labels[(labels != 0) & (labels != OBJECT) & (labels != BACKGROUND)]):
        raise InputError(
            f"The hints for {item.name} hold the value {strange[0]}. "
            "Use 1 for object, 2 for background and 0 for unknown."
        )
    labels = np.array(labels, np.uint8, order="C")
    return Strokes(hashlib.sha256(labels.data).digest(), labels)
