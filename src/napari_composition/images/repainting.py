"""What painting on a mask does to its objects, and what painting on objects does to the mask."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label
from skimage.segmentation import watershed

from .corrections import Outlines

Repainted = tuple[Outlines, NDArray[np.bool_]]  # with the pixels that are now the user's


def with_labels(before: Outlines, labels: NDArray) -> Repainted:
    """An object that the user has touched is theirs as a whole."""
    changed = labels != before.labels
    touched = np.union1d(before.labels[changed], labels[changed])
    mask = np.where(changed, np.where(labels > 0, np.maximum(before.mask, 1), 0), before.mask)
    outlines = Outlines(mask.astype(np.uint8), labels.astype(np.int32))
    return outlines, changed | np.isin(labels, touched[touched > 0])


def with_mask(before: Outlines, mask: NDArray[np.uint8], *, may_touch: bool) -> Repainted:
    """Label 1 adds to the object that it touches, and each other label is an object of its own.

    A line that is erased through an object parts it. A bridge joins two, unless objects
    `may_touch`. All other objects keep their numbers.
    """
    changed, fresh = mask != before.mask, int(before.labels.max()) + 1
    labels = np.where(changed, 0, before.labels)
    for brush in np.unique(mask[changed & (mask > 1)]).tolist():
        earlier = int(before.labels[before.mask == brush].max(initial=0))
        labels[changed & (mask == brush)] = earlier or fresh
        fresh += not earlier
    if (added := changed & (mask == 1)).any():
        fresh = _add(labels, added, (mask == 1) & (labels > 0), fresh, may_touch)
    cut = np.unique(before.labels[changed & (before.mask == 1) & (mask != 1)])
    _part(labels, before.labels, cut[cut > 0], fresh)
    return Outlines(mask, labels), changed | (labels != before.labels)


def _add(labels: NDArray, added: NDArray, plain: NDArray, fresh: int, may_touch: bool) -> int:
    if not may_touch:
        parts = _connected(added | plain)
        for part in np.unique(parts[added]).tolist():
            own = parts == part
            if (areas := np.bincount(labels[own & plain])).any():
                labels[own] = areas.argmax()
    else:
        flat, seeds = np.zeros(labels.shape, np.uint8), labels * plain
        grown = watershed(flat, seeds, connectivity=labels.ndim, mask=added | plain)
        labels[added] = grown[added]
    if not (alone := added & (labels == 0)).any():
        return fresh
    numbers = _connected(alone)[alone]
    labels[alone] = numbers + (fresh - 1)
    return fresh + int(numbers.max())


def _part(labels: NDArray, before: NDArray, numbers: NDArray, fresh: int) -> None:
    """Where an object has fallen into pieces, the largest keeps its number."""
    boxes = ndimage.find_objects(before)
    for number in numbers.tolist():
        box = boxes[number - 1]
        whole_object = before[box] == number
        pieces, seen = _connected((labels[box] == number) & whole_object), set()
        if pieces.max() < 2:
            continue
        wholes = _connected(whole_object)
        areas = np.bincount(pieces.ravel())[1:]
        for piece in (np.argsort(-areas, kind="stable") + 1).tolist():
            if (whole := int(wholes[pieces == piece][0])) in seen:
                labels[box][pieces == piece], fresh = fresh, fresh + 1
            seen.add(whole)


def _connected(mask: NDArray[np.bool_]) -> NDArray:
    """Its parts, numbered from 1. OpenCV is several times quicker, but takes no volumes."""
    return cv2.connectedComponents(mask.view(np.uint8))[1] if mask.ndim == 2 else label(mask)
