"""References that are one photograph. Against each other they would set an impossible standard."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from ...common.lazy import picked
from ...images.order import Order
from ...images.pixels import resize

_GRAIN, _CELLS = 3, (8, 8)  # the coarsest detail that is grain, in pixels
_ALIKE, _PLAINEST = 0.7, 0.1  # a correlation, and the share of the cells that may fall short of it


def distinct_references(count: int, copies: Sequence[NDArray], mirror: bool = True) -> list[int]:
    """The places of the references, which follow `count` images, by rank and without copies.

    Parts from one mould look like duplicates too, but each has a grain of its own.
    """
    if not (references := picked(copies, range(count, len(copies)))):
        return []
    order = Order.of(references)
    looks, twins = order.without_duplicates(references), defaultdict(list)
    for index in order.indices.tolist():
        first, own = looks.indices[looks.ranks[index]], references[index]
        views = (own, own[:, ::-1]) if mirror else (own,)
        # If all are alike, the images may be too, as when a camera watches one scene.
        may_be_copy = len(looks) > 1 and first != index
        is_copy = may_be_copy and any(_share_grain(references[first], view) for view in views)
        twins[order.digests[first if is_copy else index]].append(index)
    # Of each photograph, the copy that has lost the least.
    return [count + max(own, key=lambda at: _grain(references[at]).var()) for own in twins.values()]


def _grain(rgb: NDArray) -> NDArray[np.float32]:
    grey = rgb.mean(2, dtype=np.float32)
    return grey - cv2.GaussianBlur(grey, (0, 0), _GRAIN)


def _share_grain(first: NDArray, second: NDArray) -> bool:
    one, other = _grain(first), resize(_grain(second), first.shape)
    shift, _ = cv2.phaseCorrelate(other, one)
    other = cv2.warpAffine(other, np.c_[np.eye(2), shift], one.shape[::-1])
    shared, *own = (resize(each, _CELLS) for each in (one * other, one * one, other * other))
    return bool(np.quantile(shared / (np.sqrt(own[0] * own[1]) + 1e-3), _PLAINEST) > _ALIKE)
