"""Outlines along the edges of pixels, so that they enclose exactly an object's pixels.

OpenCV traces the centres of the outermost pixels. On an enlarged mask, each of those stands for a
corner of an original pixel. Points are (x, y), and the image's first corner is (0, 0).
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .dataset import Region


def rings(region: Region) -> list[list[NDArray]]:
    """For each part its outline, and then those of its holes. None repeats its first point."""
    contours, hierarchy = _traced(region.mask, 2, cv2.RETR_CCOMP)
    parts: dict[int, list[NDArray]] = {}
    for number, parent in sorted(enumerate(hierarchy[0, :, 3].tolist()), key=lambda pair: pair[1]):
        ring = _corners(contours[number], region, 2, 0)
        parts.setdefault(number if parent < 0 else parent, []).append(ring)
    return list(parts.values())


def slit_rings(region: Region, inset: float = 0) -> list[NDArray]:
    """One ring a part, for formats without holes: it reaches each by a slit of no width.

    `inset` moves the outline that far into the object's pixels.
    """
    contours, across = _traced(region.mask, 2, cv2.RETR_LIST)[0], 2
    if len(contours) > 1:
        contours, across = _traced_with_slits(region.mask), 4
    return [_corners(contour, region, across, inset) for contour in contours]


def _enlarged(mask: NDArray[np.bool_], across: int) -> NDArray[np.uint8]:
    size = (mask.shape[1] * across, len(mask) * 2)
    return cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)


def _traced(mask: NDArray[np.bool_], across: int, mode: int) -> tuple[list[NDArray], NDArray]:
    return cv2.findContours(_enlarged(mask, across), mode, cv2.CHAIN_APPROX_SIMPLE)


def _traced_with_slits(mask: NDArray[np.bool_]) -> list[NDArray]:
    """A slit runs up from each hole, in the second of a pixel's four columns."""
    large, gaps = _enlarged(mask, 4), ndimage.label(np.pad(~mask, 1, constant_values=True))[0]
    for number, (rows, columns) in enumerate(ndimage.find_objects(gaps)[1:], 2):  # 1 is outside
        x = columns.start + int(np.argmax(gaps[rows.start, columns] == number))
        top = np.flatnonzero(gaps[: rows.start, x])[-1]
        large[2 * top : 2 * (rows.start - 1), 4 * (x - 1) + 1] = 0
    return cv2.findContours(large, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]


def _corners(contour: NDArray, region: Region, across: int, inset: float) -> NDArray:
    """The last of a pixel's cells stands for its far edge, and the others for its near one."""
    pixels, cells = np.divmod(contour[:, 0], (across, 2))
    is_far = cells == (across - 1, 1)
    points = np.add(pixels, (region.left, region.top)) + np.where(is_far, 1 - inset, inset)
    is_new = np.ones(len(points), bool)
    is_new[1:] = (points[1:] != points[:-1]).any(1)
    is_new[0] = (points[0] != points[-1]).any()
    return points[is_new]
