"""Marks on images that are too large for a Labels layer. Their outlines are polygons."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.draw import polygon

from ...images.sparse_labels import SparseLabels
from ..sources.frame import Frame

_MOST_PIXELS = 2**22  # in an outline's box. A larger one is a slip of the hand


def filled(frame: Frame, polygons: Sequence[NDArray]) -> dict[int, SparseLabels]:
    """Each image's outlines. Where they overlap, the first is on top."""
    found: dict[int, list[NDArray]] = {}
    for corners in polygons if not frame.is_volume else ():
        place = np.rint(corners[0, :-2]).astype(int)
        index = int(np.ravel_multi_index(place, frame.lead, mode="clip")) if frame.lead else 0
        if np.ptp(corners[:, -2:], axis=0).prod() <= _MOST_PIXELS:
            pixels = polygon(corners[:, -2], corners[:, -1], frame.images[index].shape)
            found.setdefault(index, []).append(np.column_stack(pixels))
    made = {index: marked(frame.images[index].shape, own) for index, own in found.items()}
    return {index: own for index, own in made.items() if own.count}


def marked(shape: tuple[int, ...], groups: Sequence[NDArray]) -> SparseLabels:
    """From the pixels of each mark."""
    numbers = np.repeat(np.arange(len(groups)), [*map(len, groups)])
    pixels, firsts = np.unique(np.concatenate(groups), axis=0, return_index=True)
    return SparseLabels.of_pixels(shape, pixels, numbers[firsts])


def traced(labels: SparseLabels) -> list[NDArray]:
    """A polygon for each mark, through the middles of its outermost pixels."""

    def outline(row: int) -> NDArray:
        mask = labels.mask(row).view(np.uint8)
        rings = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return max(rings, key=len)[:, 0, ::-1] + labels.starts[row]

    return [own for own in map(outline, range(labels.count)) if len(own) > 2]


def split(labels: SparseLabels) -> tuple[SparseLabels | None, NDArray | None]:
    """Its outlines and its clicks. In a volume, a click in its middle stands for an outline."""
    is_click = (labels.stops - labels.starts == 1).all(1) | (labels.ndim == 3)
    outlines, clicks = labels.rows(~is_click), labels.centres[is_click].astype(int)
    return outlines if outlines.count else None, clicks if len(clicks) else None
