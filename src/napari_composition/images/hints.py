"""The user's hints: strokes of object and background on some of the images."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from .axes import fitted
from .item import Collection, Item
from .pixels import resize
from .stack import Stack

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
    """Check what the user passed as `hints=`: None or an array, for each image or each stack."""
    if hints is None:
        return (None,) * len(images)
    if _are_checked(hints, images):
        return hints
    stacks = _stacks(images)
    if hasattr(hints, "shape") and (len(stacks) == 1 or len(hints.shape) == 2):
        hints = [hints]
    is_list = hasattr(hints, "__len__") and not isinstance(hints, str | dict)
    if not is_list or len(hints) not in (len(images), len(stacks)):
        raise InputError(
            f"hints needs one entry, None or an array, for each of the {len(images)} images."
        )
    groups = [(item,) for item in images] if len(hints) == len(images) else stacks
    return tuple(
        _strokes(labels, item)
        for entry, group in zip(hints, groups, strict=True)
        for labels, item in zip(_planes(entry, group), group, strict=True)
    )


def labels_of(marks: Iterable[Any]) -> list[Any]:
    """For each image, None or the labels of its hints or examples."""
    return [None if own is None else own.labels for own in marks]


def _are_checked(hints: Any, images: Collection) -> bool:
    is_whole = isinstance(hints, tuple) and len(hints) == len(images)
    return is_whole and all(isinstance(each, Strokes | None) for each in hints)


def _stacks(images: Collection) -> list[Collection]:
    """Runs of images from one file or array."""
    runs = groupby(enumerate(images), lambda at: (at[1].origin.name, at[0] - at[1].origin.index))
    return [tuple(item for _, item in run) for _, run in runs]


def _planes(entry: Any, images: Collection) -> Iterable[NDArray | None]:
    """A plane for each image, from hints in the shape of their stack, with or without channels."""
    if entry is None:
        return [None] * len(images)
    entry, origin = entry if hasattr(entry, "shape") else np.asarray(entry), images[0].origin
    shape, count = tuple(entry.shape), len(images)
    counted = [origin.lead, (count,)] if count == origin.count else [(count,)]
    layouts = [((*lead, *images[0].shape), "N" * len(lead) + "YX") for lead in counted]
    layouts += [(origin.shape, origin.axes)] * (count == origin.count)
    for fitting, axes in layouts:
        if _long(fitting) == _long(shape):
            letters = "".join(axis for size, axis in zip(fitting, axes, strict=True) if size != 1)
            stack = Stack.of(entry, fitted(letters.replace("S", "C"), shape, "hints"))
            # A stroke counts in whichever channel it was painted.
            return (np.atleast_3d(stack.read(number)).max(2) for number in range(count))
    name = images[0].name if count == 1 else origin.name
    is_turned = origin.orientation > 4 and shape == images[0].shape[::-1]
    advice = " Paint them on the upright picture: its file is stored on its side." * is_turned
    raise InputError(
        f"The hints for {name} have shape {shape}, not {_long(layouts[0][0])}.{advice}"
    )


def _long(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _strokes(labels: NDArray | None, item: Item) -> Strokes | None:
    if labels is None or not labels.any():
        return None
    if len(strange := labels[(labels != 0) & (labels != OBJECT) & (labels != BACKGROUND)]):
        raise InputError(
            f"The hints for {item.name} hold the value {strange[0]}. "
            "Use 1 for object, 2 for background and 0 for unknown."
        )
    labels = np.array(labels, np.uint8, order="C")
    return Strokes(hashlib.sha256(labels.data).digest(), labels)
