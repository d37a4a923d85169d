"""The picture or sketch that is looked for."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...formats import files
from ...formats.intake import finest
from ...images.axes import axes_of, axes_within, has_rgb
from ...images.item import Item
from ...images.limits import checked_size
from ...images.pixels import resize, to_rgb8
from ...images.stack import Stack

_MIN_SIDE = 6
_SKETCH_MARGIN = 0.08  # of its size: an outline is only seen against what lies outside it
_LINES_ACROSS = 40  # thinner strokes would fade away when the sketch is reduced
_LEAST_SPAN = 24  # grey levels
_RIM_WEIGHT = 0.3  # the corners of a box are mostly background


@dataclass(frozen=True)
class Template:
    """Templates are equal when their pixels are. Those of a sketch are True on its strokes."""

    key: Hashable
    is_rgb: bool
    pixels: NDArray = field(compare=False, repr=False)
    path: Path | None = field(default=None, compare=False, repr=False)  # which no save replaces

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[:2]

    @property
    def is_sketch(self) -> bool:
        return self.pixels.dtype == bool

    def picture(self) -> NDArray[np.uint8]:
        if not self.is_sketch:
            return to_rgb8(self.pixels, is_rgb=self.is_rgb)
        pen = np.ones((max(self.shape) // _LINES_ACROSS | 1,) * 2, np.uint8)
        return to_rgb8(cv2.dilate(self.pixels.view(np.uint8), pen))

    def beside(self, target: Item) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """The template and the target in RGB, on one scale of intensity if they can share one."""
        pixels = target.read()
        alone = to_rgb8(pixels, is_rgb=target.is_rgb)
        own, theirs = np.atleast_3d(self.pixels), np.atleast_3d(pixels)
        if self.is_rgb and target.is_rgb:
            own, theirs = own[..., :3], theirs[..., :3]
        if not self.is_sketch and own.shape[2] == theirs.shape[2]:
            count = own[..., 0].size
            rows = np.resize(own, (-(-count // theirs.shape[1]), *theirs.shape[1:]))
            both = np.concatenate([theirs, rows])
            both = to_rgb8(both[..., 0] if both.shape[2] == 1 else both, is_rgb=target.is_rgb)
            small = both[len(theirs) :].reshape(-1, 3)[:count].reshape(*self.shape, 3)
            large = both[: len(theirs)]
            if np.ptp(small) >= _LEAST_SPAN and large.std() > alone.std() / 4:
                return small, large
        return self.picture(), alone

    def weights(self, grid: tuple[int, int]) -> NDArray[np.float32]:
        """How much each cell counts. A sketch says nothing about what is far from its lines."""
        if self.is_sketch:
            ink = self.picture()[..., 0]
            rim = cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
            near = resize(rim.astype(np.float32), grid)
            return np.minimum(near / near.mean(), 1) * (near > near.mean() / 4)
        down, across = (np.hanning(side + 2)[1:-1] + _RIM_WEIGHT for side in grid)
        return np.outer(down, across).astype(np.float32)


def as_template(
    source: Any, box: Sequence[float] | None = None, axes: str | None = None
) -> Template:
    """From an array, a file or an item, or its part in a (top, left, bottom, right) box.

    A picture of only two values is a sketch, and is cut down to its strokes. `axes` may be
    those of the stack that is searched.
    """
    if isinstance(source, Template):
        return source
    pixels, is_rgb = _read(source, axes)
    if box is not None:
        top, left, bottom, right = np.rint(box).astype(int).clip(0)
        if top >= min(bottom, len(pixels)) or left >= min(right, pixels.shape[1]):
            size = "{} x {}".format(*pixels.shape)
            raise InputError(f"The template's box is empty, or lies outside its image of {size}.")
        pixels = pixels[top:bottom, left:right]
    if pixels.dtype.kind not in "buif" or not np.isfinite(pixels).all():
        raise InputError("The template must hold intensities, with none NaN or infinite.")
    _check_size(pixels)
    values = np.atleast_3d(pixels)
    ink = (values != values[0, 0]).any(2)
    if not ink.any():
        raise InputError("The template is flat: every pixel has the same value.")
    if (values[ink] == values[ink][0]).all():
        rim = np.concatenate([ink[0], ink[-1], ink[:, 0], ink[:, -1]])
        strokes = ~ink if rim.mean() > 0.5 else ink
        pixels = _trimmed(pixels if pixels.dtype == bool and ink.ndim == pixels.ndim else strokes)
        _check_size(pixels)
    path = Path(source).expanduser().absolute() if isinstance(source, str | PathLike) else None
    path = source.origin.path if isinstance(source, Item) else path
    return replace(template_of(pixels, is_rgb), path=path)


def template_of(pixels: NDArray, is_rgb: bool) -> Template:
    pixels = np.array(pixels, order="C")
    return Template((hashlib.sha256(pixels.data).digest(), pixels.shape), is_rgb, pixels)


def _read(source: Any, axes: str | None) -> tuple[NDArray, bool]:
    # Not through a collection, since a template may be smaller than any image.
    if isinstance(source, Item):
        return source.read(), source.is_rgb
    if isinstance(source, str | PathLike):
        stack, *others = files.open_stacks(path := Path(source).expanduser())
        if axes and (own := axes_within(axes, stack.shape)):
            stack, *others = files.open_stacks(path, own)
    elif hasattr(source, "shape"):
        own = axes and axes_within(axes, source.shape)
        letters = axes_of(source.shape, own, "the template", single=True)
        stack, others = Stack.of(finest(source), letters), []
    else:
        raise InputError(f"The template is a {type(source).__name__}, not an array or a path.")
    if others or stack.count != 1 or 0 in stack.shape:
        found = f"holds {1 + len(others)} series" if others else f"has shape {stack.shape}"
        raise InputError(f"The template must be one image, but {found}.")
    checked_size(stack.shape, stack.axes, "The template", least=1)
    return stack.read(0), has_rgb(stack.shape, stack.axes)


def _check_size(pixels: NDArray) -> None:
    if min(pixels.shape[:2]) < _MIN_SIDE:
        size = "{} x {}".format(*pixels.shape)
        raise InputError(f"The template is {size} pixels. Each side needs at least {_MIN_SIDE}.")


def _trimmed(strokes: NDArray[np.bool_]) -> NDArray[np.bool_]:
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(strokes).view(np.uint8))
    margin = max(2, round(_SKETCH_MARGIN * np.sqrt(width * height)))
    return np.pad(strokes[top : top + height, left : left + width], margin)
