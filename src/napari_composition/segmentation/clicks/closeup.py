"""The part of an image that a click may change, at the size that it is analysed at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ...images.corrections import Click
from ...images.pixels import resize, shape_with_area

Box = tuple[slice, slice]
_AREA = 224**2
_LEAST_REACH = 16  # pixels
_ADDING_REACH, _FIELD_REACH = 2.0, 2.5  # in widths of the mask, and of a field's objects
_REMOVING_REACH = 0.75  # in lengths of the part that was clicked on


@dataclass(frozen=True)
class ClickedMask:
    """A click, and the mask that it corrects. The pictures have the image's size."""

    rgb: NDArray[np.uint8]
    mask: NDArray[np.bool_]
    click: Click
    earlier: Sequence[Click] = ()
    fixed: NDArray[np.bool_] | None = None  # pixels that must not change
    likelihood: NDArray | None = None  # from 0 to 1
    object_width: float | None = None  # in a field, where a click means one object
    guessed: NDArray[np.bool_] | None = None  # pixels that earlier clicks have moved

    def box(self) -> Box:
        """Small objects get a closer look."""
        mask, centre = self.mask.view(np.uint8), np.array(self.click.point)
        if self.object_width:
            reach = _FIELD_REACH * self.object_width
        elif not self.click.is_inside:
            seed = self.click.point[::-1]
            left, top, width, height = cv2.floodFill(mask.copy(), None, seed, 0, flags=8)[3]
            centre = np.array([top + height // 2, left + width // 2])
            reach = _REMOVING_REACH * max(height, width)
        elif area := np.count_nonzero(mask):
            left, top, width, height = cv2.boundingRect(mask)
            gap = np.maximum((top, left) - centre, centre - (top + height, left + width)).max()
            reach = max(_ADDING_REACH * np.sqrt(area), 3 * gap)
        else:
            reach = max(mask.shape)
        sides = np.minimum(2 * max(int(reach), _LEAST_REACH) + 2, mask.shape)
        top, left = (centre - sides // 2).clip(0, mask.shape - sides).tolist()
        return slice(top, top + sides[0]), slice(left, left + sides[1])


@dataclass(frozen=True)
class CloseUp:
    """Adding and removing are one problem: which `free` pixels should join the `settled` ones."""

    source: ClickedMask
    box: Box
    rgb: NDArray[np.uint8]
    settled: NDArray[np.bool_]  # on the click's side already
    free: NDArray[np.bool_]  # on the other side, not fixed, and connected with the click
    point: tuple[int, int]

    @classmethod
    def of(cls, source: ClickedMask, area: int = _AREA) -> Self:
        box = source.box()
        shape = shape_with_area(source.mask[box].shape, area)
        point = pixel_in(box, shape, source.click.point)
        settled = shrunk(source.mask[box], shape) == source.click.is_inside
        free = ~settled if source.fixed is None else ~settled & ~shrunk(source.fixed[box], shape)
        settled[point], free[point] = False, True
        return cls(
            source, box, scaled(source.rgb[box], shape), settled, part_at(free, point), point
        )

    def earlier(self, *, agreeing: bool) -> list[tuple[int, int]]:
        """The earlier clicks within the box that were on this click's side, or on the other."""
        source, (rows, columns) = self.source, self.box
        return [
            pixel_in(self.box, self.free.shape, (row, column))
            for (row, column), is_inside in source.earlier
            if (is_inside == source.click.is_inside) == agreeing
            and rows.start <= row < rows.stop
            and columns.start <= column < columns.stop
        ]


def pixel_in(box: Box, shape: tuple[int, ...], point: tuple[int, ...]) -> tuple[int, int]:
    """Where a point of the image lies in a picture of the box that has this shape."""
    row, column = (
        int((at + 0.5 - span.start) * side / (span.stop - span.start))
        for at, span, side in zip(point, box, shape, strict=True)
    )
    return row, column


def scaled(picture: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Like `resize`, but it skips pixels of a large picture, to take no longer than a small one."""
    if len(picture) > 3 * shape[0]:
        picture = resize(picture, (2 * shape[0], 2 * shape[1]), nearest=True)
    return resize(picture * np.uint8(255) if picture.dtype == bool else picture, shape)


def shrunk(mask: NDArray[np.bool_], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    return scaled(mask, shape) > 127


def part_at(mask: NDArray[np.bool_], point: tuple[int, ...]) -> NDArray[np.bool_]:
    """The connected part that holds the point, which must be in the mask."""
    return cv2.floodFill(mask.astype(np.uint8), None, point[::-1], 2, flags=8)[1] == 2


def depths(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Each pixel's distance from the mask's outline, or from the frame."""
    framed = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    return cv2.distanceTransform(framed, cv2.DIST_L2, 5)[1:-1, 1:-1]
