"""Finds the blur of one image: its kernel, the light in which it acted, and whether to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...execution.job import Job
from ...images.item import Item
from ...optics.intensities import Intensities
from ...optics.overlays import without_overlays
from ...optics.patches import Floats, most_textured_window
from . import kernels, linearity
from .defocus import find_disc
from .estimation import LATE_START, QUICK, THOROUGH, Pyramid
from .lamps import painted_over, without_lamps
from .settings import BlurEstimation
from .verification import Verdict, judge, may_be_an_object

Region = tuple[int, int, int, int]  # top, left, bottom, right
MIN_SIDE = 48
_SEARCHED_SIDE = 1280
_SPECK = 0.1  # of the contrast: a fainter hot pixel rings too little to be seen
_RUNAWAY_RADIUS = 4  # a wider kernel that is rejected may be a pattern of the coarse levels
_SHARE_WEIGHTS = (0.1, 0.2)  # of the quick test beside the score, if linear or curved is expected
_NIGHT_SLACK = 0.02  # of the margin: with its lamps painted out, a scene has little evidence left
_LATE_MARGIN = 0.12  # each further try is another chance of being convinced by accident


@dataclass(frozen=True, eq=False)
class Blur:
    """The kernel to remove, the estimate after each level, and why it was dropped, if it was."""

    kernel: Floats
    history: Sequence[Floats]
    note: str = ""
    is_curved: bool = False  # the camera applied a tone curve after the blur


def read_scene(item: Item) -> Intensities:
    """The image, without what the blur has not touched."""
    return without_overlays(Intensities.read(item), _SPECK)


def find_blur(item: Item, job: Job, settings: BlurEstimation, region: Region | None) -> Blur:
    top, left, bottom, right = np.maximum(region or (0, 0, *item.shape), 0)
    picture, window = read_scene(item), np.s_[top:bottom, left:right]
    if _is_blank(item.without_alpha(np.atleast_3d(picture.pixels))[window], item, region):
        return Blur(kernels.IDENTITY, [], f"{item.name} is blank.")
    if picture.hidden is not None:
        window = _without_borders(picture.hidden, window)
        picture = painted_over(picture, picture.hidden)
    window = _narrowed(picture, window)
    unlit = without_lamps(picture)
    tone = linearity.expected(item, picture, settings.tone, has_lamps=unlit is not None)
    if unlit:
        blur = _search(item, unlit, window, job, settings, tone, is_night=True)
        if not blur.note:
            return blur
    return _search(item, picture, window, job, settings, tone)


def _search(
    item: Item,
    picture: Intensities,
    window: tuple[slice, slice],
    job: Job,
    settings: BlurEstimation,
    tone: tuple[bool, bool],
    *,
    is_night: bool = False,
) -> Blur:
    @cache
    def pyramid(is_curved: bool) -> Pyramid:
        grey = picture.grey(window, is_curved=is_curved)
        effort = QUICK if settings.quick else THOROUGH
        return Pyramid(*grey, job.check, recurrence=settings.recurrence, effort=effort)

    def found(history: Sequence[Floats], is_curved: bool) -> Blur:
        return Blur(kernels.recentre(history[-1]), history, is_curved=is_curved)

    def is_slight(blur: Blur) -> bool:
        return kernels.radius(kernels.without_halo(blur.kernel)) < settings.least_blur

    def if_real(blur: Blur) -> Blur:
        if is_slight(blur):
            return Blur(kernels.IDENTITY, blur.history, f"{item.name} is sharp already.")
        # A photograph of the night has few edges too, but its bright objects are painted out.
        is_tested = settings.verify and not (is_night and blur.is_curved)
        if is_tested and may_be_an_object(pyramid(blur.is_curved).image, blur.kernel):
            return Blur(kernels.IDENTITY, blur.history, none_found)
        return blur

    @cache
    def judged(blur: Blur) -> Verdict:
        return judge(pyramid(blur.is_curved).image, blur.kernel, recurrence=settings.recurrence)

    is_curved, is_open = tone
    none_found = f"No blur was found whose removal improves {item.name}."
    if not np.ptp(pyramid(is_curved).image):
        return Blur(kernels.IDENTITY, [], none_found)
    if (disc := find_disc(pyramid(is_curved).image)) is not None:
        if is_open:
            is_curved = linearity.curve_share(picture, window, disc) > linearity.UNDECIDED
        return if_real(found([disc], is_curved))
    blur = found(pyramid(is_curved).estimate(), is_curved)
    if is_slight(blur):
        return if_real(blur)
    if is_open:
        # A kernel makes up for some of a wrong tone, so in any doubt the other tone gets its own.
        share = linearity.curve_share(picture, window, blur.kernel)
        is_sure = share > linearity.SURELY_CURVED if is_curved else share < linearity.SURELY_LINEAR
        if not is_sure:
            lean = _SHARE_WEIGHTS[is_curved] * max(share - linearity.UNDECIDED, 0)
            both = blur, found(pyramid(not is_curved).estimate(), not is_curved)
            blur = max(both, key=lambda each: judged(each).score + lean * each.is_curved)
    if judged(blur).margin <= 0 and kernels.radius(blur.kernel) > _RUNAWAY_RADIUS:
        other = found(pyramid(blur.is_curved).estimate(LATE_START), blur.is_curved)
        if not is_slight(other) and judged(other).margin > _LATE_MARGIN:
            blur = other
    if not settings.verify or judged(blur).margin + is_night * _NIGHT_SLACK > 0:
        kernel = pyramid(blur.is_curved).polished(blur.history[-1])
        return if_real(found([*blur.history, kernel], blur.is_curved))
    return Blur(kernels.IDENTITY, blur.history, none_found)


def _without_borders(hidden: NDArray, window: tuple[slice, slice]) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect((~hidden[window]).view(np.uint8))
    top, left = top + window[0].start, left + window[1].start
    is_enough = min(width, height) >= MIN_SIDE
    return np.s_[top : top + height, left : left + width] if is_enough else window


def _narrowed(picture: Intensities, window: tuple[slice, slice]) -> tuple[slice, slice]:
    """The part of a large window with the most edges, which is enough for any kernel."""
    middle = picture.channels[(*window, picture.channels.shape[2] // 2)]
    if max(middle.shape) <= _SEARCHED_SIDE:
        return window
    step = 1 + min(middle.shape) // 512
    spans = most_textured_window(picture.unit(middle[::step, ::step]), _SEARCHED_SIDE // step)
    rows, columns = (
        slice(at.start + step * span.start, min(at.start + step * span.stop, at.stop))
        for at, span in zip(window, spans, strict=True)
    )
    return rows, columns


def _is_blank(channels: NDArray, item: Item, region: Region | None) -> bool:
    """Refuses what is too small or too plain, except for a blank plane of a stack."""
    where = f"The region in {item.name}" if region else item.name
    if min(channels.shape[:2]) < MIN_SIDE:
        raise InputError(
            f"{where} is {channels.shape[0]} x {channels.shape[1]} pixels: too small to show its "
            f"blur. Each side needs at least {MIN_SIDE}."
        )
    if (channels[0] != channels[0, 0]).any() or (channels != channels[0]).any():
        return False
    if region or not item.may_be_blank():
        raise InputError(f"{where} has no edges from which to tell the blur.")
    return True
