"""The pixels that a click moves to its side."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...common.threads import one_blas_thread
from ...descriptors.colour import to_lab
from ...images.corrections import Click
from ...images.pixels import resize, stretch_mask
from .. import graphcut
from ..colour_model import colour_bins, count_colours, log_ratio
from ..crumbs import specks
from .closeup import ClickedMask, CloseUp, part_at, pixel_in
from .cues import click_cues
from .network import judge, shipped_weights

_COLOUR_WEIGHT, _COLOUR_LIMIT, _CERTAIN = 0.7, 4.0, 50.0  # in log odds
_CAUTION = 0.3  # also in log odds: a further click mends too little more easily than too much
_SMOOTHNESS, _BAND, _FINE_BAND = 5.0, 12, 3
_FINE_AREA = 640**2  # the outline in a larger box is interpolated from a cut of this size
_SPOT = 2  # pixels of the close-up round a click, which are surely on its side


def after_click(source: ClickedMask) -> NDArray[np.bool_]:
    """The corrected mask. What changes is one piece, which holds the click."""
    if source.mask[source.click.point] == source.click.is_inside:
        return source.mask
    # An earlier click that the user has overruled no longer counts.
    earlier = [each for each in source.earlier if source.mask[each.point] == each.is_inside]
    earlier = [each for each in earlier if each.point != source.click.point]
    view = CloseUp.of(replace(source, earlier=earlier))
    with one_blas_thread():
        cues, graph, rows = click_cues(view)
        odds = np.zeros(len(graph), np.float32)
        odds[rows] = judge(shipped_weights(), cues)[0]
    return mask_from(view, odds.take(graph.labels))


@cache
def warm_up() -> None:
    """Load the weights and the kernels, which a task may not have needed so far."""
    rgb = np.zeros((32, 32, 3), np.uint8)
    after_click(ClickedMask(rgb, np.zeros((32, 32), bool), Click((16, 16), True)))


def mask_from(view: CloseUp, odds: NDArray) -> NDArray[np.bool_]:
    """From log odds for the close-up's free pixels."""
    source, box = view.source, view.box
    (point, is_inside), shape = source.click, source.mask[box].shape
    free = source.mask[box] != is_inside
    if source.fixed is not None:
        free &= ~source.fixed[box]
    moved = stretch_mask(_cut(view, odds), shape) & free
    # Whatever the scale, this click's pixel moves and those of earlier clicks stay.
    for (row, column), side in source.earlier:
        row, column = row - box[0].start, column - box[1].start
        if side != is_inside and 0 <= row < shape[0] and 0 <= column < shape[1]:
            moved[row, column] = False
    within = pixel_in(box, shape, point)
    moved[within] = True
    mask = source.mask.copy()
    mask[box] ^= part_at(moved, within)
    return with_crumbs(source, mask)


def with_crumbs(source: ClickedMask, after: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The mask after a click, which also moves the specks that it has cut off."""
    moved, mask = after != source.mask, after.copy()
    held = np.zeros_like(mask) if source.fixed is None else source.fixed.copy()
    for point, _ in source.earlier:
        held[point] = True
    for box, speck, is_object in specks(after, int(np.count_nonzero(moved))):
        beside = cv2.dilate(speck.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        is_cut_off = is_object != source.click.is_inside and moved[box][beside].any()
        if is_cut_off and not held[box][speck].any():
            mask[box][speck] = not is_object
    return mask


def _cut(view: CloseUp, odds: NDArray) -> NDArray[np.bool_]:
    """The pixels that move, and those beside them that cannot, by cuts from coarse to fine."""
    weight = cv2.GaussianBlur(view.free.astype(np.float32), (0, 0), 1.5)
    odds = cv2.GaussianBlur(np.where(view.free, odds, 0), (0, 0), 1.5) / (weight + 1e-6)
    joined = np.where(view.free, expit(2 * odds), view.settled)
    ratio = log_ratio(count_colours(colour_bins(view.rgb), joined, 1 - joined))
    colours = _COLOUR_WEIGHT * ratio.clip(-_COLOUR_LIMIT, _COLOUR_LIMIT)
    pins = np.zeros(odds.shape, np.float32)
    for point in view.earlier(agreeing=False):
        cv2.circle(pins, point[::-1], 2 * _SPOT, -_CERTAIN, -1)
    cv2.circle(pins, view.point[::-1], _SPOT, _CERTAIN, -1)
    odds += pins - _CAUTION

    def refined(at: CloseUp, moved: NDArray, band: int) -> NDArray[np.bool_]:
        shape = at.free.shape
        moved = stretch_mask(moved, shape) & at.free
        gains = resize(odds, shape) + colours.take(colour_bins(at.rgb))
        loose, smoothness = graphcut.band(moved, band) & at.free, _SMOOTHNESS * shape[0] / len(odds)
        side = graphcut.cut_pixels(to_lab(at.rgb), gains, moved | at.settled, loose, smoothness)
        moved = side & at.free
        # Reaching past the old outline leaves no sliver along it at full size.
        return moved | (graphcut.band(moved, 2) & ~at.free)

    moved = refined(view, odds > 0, _BAND)
    area = min(view.source.mask[view.box].size, _FINE_AREA)
    if area > 1.5 * odds.size:
        moved = refined(CloseUp.of(view.source, area), moved, _FINE_BAND)
    return moved
