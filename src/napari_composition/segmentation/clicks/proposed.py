"""A click with SAM 2: its segments compete to be the region that the click moves."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize, stretch_mask
from ..proposals import sam2
from ..proposals.embeddings import Embeddings
from ..proposals.sam2 import GRID
from .closeup import ClickedMask, part_at
from .region import with_crumbs

_LEAST_CELLS = 16  # a smaller change is too fine for SAM's grid
_QUALITY, _ENOUGH = 1.0, 1.0  # a segment's score is its overlap plus this much of its quality


def with_proposals(
    source: ClickedMask, own: NDArray[np.bool_], embeddings: Embeddings, index: int
) -> NDArray[np.bool_]:
    """`own` is the mask after the click without SAM. It stands unless a segment agrees with it."""
    scores, regions = rivals(source, own, embeddings, index)
    merits = scores @ (1, _QUALITY)
    if merits.max(initial=0) < _ENOUGH:
        return own
    return moved_by(source, own, regions[merits.argmax()])


def rivals(
    source: ClickedMask, own: NDArray[np.bool_], embeddings: Embeddings, index: int
) -> tuple[NDArray, list[NDArray]]:
    """Each region's (overlap with our own change, quality), and its log odds on SAM's grid."""
    (point, is_inside), shape = source.click, own.shape
    before, after = stretch_mask(source.mask, GRID), stretch_mask(own, GRID)
    changed, free = before != after, before != is_inside
    if changed.sum() < _LEAST_CELLS:
        return np.zeros((0, 2)), []
    click = sam2.point_at(point, shape)
    # The first two ask for the thing under the click, and the last for the corrected object.
    prompts = [[click], [*sam2.box_round(changed), click]]
    if after.any():
        prompts.append([*sam2.box_round(after), click._replace(label=int(is_inside))])
    stored, qualities = sam2.answers(embeddings.sam, embeddings.each[index], prompts)
    stored[2:] *= 1 if is_inside else -1
    cell, scores, regions = (int(click.y * GRID[0]), int(click.x * GRID[1])), [], []
    for region, quality in zip(stored.reshape(-1, *GRID), qualities.ravel(), strict=True):
        if region[cell] > 0 and free[cell]:
            part = part_at((region > 0) & free, cell)
            scores.append(((part & changed).sum() / (part | changed).sum(), quality))
            regions.append(np.where(part | ~free, region, -np.abs(region)).astype(np.float32))
    return np.reshape(scores, (-1, 2)), regions


def moved_by(source: ClickedMask, own: NDArray[np.bool_], region: NDArray) -> NDArray[np.bool_]:
    """As without SAM, one piece moves, which holds this click and no earlier one against it."""
    point, is_inside = source.click
    settled = source.mask == is_inside
    moved = _reaching(resize(region, own.shape) > 0, settled)
    if source.fixed is not None:
        moved &= ~source.fixed
    if not moved[point]:
        return own
    moved = part_at(moved, point)
    is_undone = any(moved[at] and side != is_inside and at != point for at, side in source.earlier)
    return own if is_undone else with_crumbs(source, source.mask ^ moved)


def _reaching(region: NDArray[np.bool_], settled: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """What moves. SAM's outline is only good to a cell, and must leave no sliver along the old."""
    cell = np.ones(2 * np.ceil(np.divide(region.shape, GRID) / 2).astype(int) + 1, np.uint8)
    closed = cv2.morphologyEx((region | settled).view(np.uint8), cv2.MORPH_CLOSE, cell)
    near = cv2.dilate((region & ~settled).view(np.uint8), cell, iterations=2)
    return (closed & near).view(bool) & ~settled
