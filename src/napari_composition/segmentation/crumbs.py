"""The crumbs and pinholes that a cut or a click leaves. Each crumb would count as an object."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.hints import Strokes

_CRUMB, _PINHOLE = 1 / 4000, 1 / 16000  # of the image. A superpixel is about 1 / 1000
_OF_LARGEST = 0.01  # so that small objects stay where there are only such


def tidied(mask: NDArray[np.bool_], strokes: Strokes | None = None) -> NDArray[np.bool_]:
    """Without crumbs and pinholes, except those that hold a stroke."""
    mask, painted = mask.copy(), strokes.labels if strokes else None
    for box, speck, is_object in specks(mask):
        if painted is None or not painted[box][speck].any():
            mask[box][speck] = not is_object
    return mask


def specks(
    mask: NDArray[np.bool_], largest: float = 0
) -> Iterator[tuple[tuple[slice, slice], NDArray, bool]]:
    """Each one's box with a margin, its pixels there, and whether it is a crumb or a pinhole."""
    # Tracing outlines takes a tenth of the time that numbering the pixels would.
    outlines, links = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = list(map(cv2.contourArea, outlines))
    bound = _OF_LARGEST * max([largest, *areas])
    for number, outline in enumerate(outlines):
        is_object = bool(links[0, number, 3] < 0)
        if areas[number] <= min((_CRUMB if is_object else _PINHOLE) * mask.size, bound):
            left, top, width, height = cv2.boundingRect(outline)
            box = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
            within = np.zeros(mask[box].shape, np.uint8)
            cv2.drawContours(within, [outline - (box[1].start, box[0].start)], 0, 1, cv2.FILLED)
            yield box, (within > 0) & (mask[box] == is_object), is_object
