"""Finds the blur of one image: its kernel, the light in which it acted, and whether to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...common.errors import InputError
from ...execution.job import Job
from ...images.item import Item
from ...optics.intensities import Intensities
from ...optics.patches import Floats
from . import estimation, kernels, linearity
from .lamps import without_lamps
from .settings import BlurEstimation
from .verification import Verdict, judge

Region = tuple[int, int, int, int]  # top, left, bottom, right
MIN_SIDE = 48
# The coarse levels can take a pattern for the blur. So a wide kernel that is rejected, or is in
# pieces, is estimated again from a coarser level, and then from a finer one.
_RUNAWAY_RADIUS, _WHOLE, _OTHER_STARTS = 4, 0.85, (-1, 3)
_WIDE = 0.018  # of the image: such a radius is blurred even at the coarsest level
_AMPLE_MARGIN = 0.2  # with this, a kernel in pieces is a path with faint stretches
_SHARE_WEIGHT = 0.1  # of the quick test of the tone, beside the score
_LATE_MARGIN = 0.08  # each further try is another chance of being convinced by accident


@dataclass(frozen=True, eq=False)
class Blur:
    """The kernel to remove, the estimate after each level, and why it was dropped, if it was."""

    kernel: Floats
    history: Sequence[Floats]
    note: str = ""
    is_curved: bool = False  # the camera applied a tone curve after the blur


def find_blur(item: Item, job: Job, settings: BlurEstimation, region: Region | None) -> Blur:
    top, left, bottom, right = np.maximum(region or (0, 0, *item.shape), 0)
    picture, window = Intensities.read(item), np.s_[top:bottom, left:right]
    if _is_blank(picture.grey(window)[0], item, region):
        return Blur(kernels.IDENTITY, [], f"{item.name} is blank.")
    unlit = without_lamps(picture)
    tone = linearity.expected(item, picture, settings.tone, has_lamps=unlit is not None)
    if unlit:
        blur = _search(item, unlit, window, job, settings, tone)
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
) -> Blur:
    @cache
    def grey(is_curved: bool) -> tuple[Floats, float]:
        return picture.grey(window, is_curved=is_curved)

    def estimate(is_curved: bool, skip: int) -> Blur:
        history = estimation.estimate(
            *grey(is_curved), job.check, recurrence=settings.recurrence, skip=skip
        )
        return Blur(kernels.recentre(history[-1]), history, is_curved=is_curved)

    def is_slight(blur: Blur) -> bool:
        return kernels.radius(blur.kernel) < settings.least_blur

    @cache
    def judged(blur: Blur) -> Verdict:
        return judge(grey(blur.is_curved)[0], blur.kernel, recurrence=settings.recurrence)

    is_curved, is_open = tone
    blur = estimate(is_curved, 0)
    if is_open and not is_slight(blur):
        # A kernel makes up for some of a wrong tone, so in any doubt the other tone gets its own.
        share = linearity.curve_share(picture, window, blur.kernel)
        if share < linearity.SURELY_CURVED if is_curved else share > linearity.SURELY_LINEAR:
            other = estimate(not is_curved, 0)
            lean = _SHARE_WEIGHT * max(share - linearity.UNDECIDED, 0)
            blur = max(blur, other, key=lambda each: judged(each).score + lean * each.is_curved)
    if is_slight(blur):
        return Blur(kernels.IDENTITY, blur.history, f"{item.name} is sharp already.")
    for skip in _OTHER_STARTS:
        is_whole = kernels.wholeness(blur.kernel) > _WHOLE
        is_sound = judged(blur).margin > (0 if is_whole else _AMPLE_MARGIN)
        radius = kernels.radius(blur.kernel)
        began_late = skip < 0 and radius > _WIDE * min(grey(blur.is_curved)[0].shape)
        if (is_sound and not began_late) or radius < _RUNAWAY_RADIUS:
            break
        other = estimate(blur.is_curved, skip)
        if not is_slight(other) and judged(other).margin > _LATE_MARGIN:
            blur = max(blur, other, key=lambda each: judged(each).score)
    if not settings.verify or judged(blur).margin > 0:
        return blur
    note = f"No blur was found whose removal improves {item.name}."
    return Blur(kernels.IDENTITY, blur.history, note)


def _is_blank(grey: Floats, item: Item, region: Region | None) -> bool:
    """Refuses what is too small or too plain, except for a blank plane of a stack."""
    where = f"The region in {item.name}" if region else item.name
    if min(grey.shape) < MIN_SIDE:
        raise InputError(
            f"{where} is {grey.shape[0]} x {grey.shape[1]} pixels: too small to show its blur. "
            f"Each side needs at least {MIN_SIDE}."
        )
    if grey.min() < grey.max():
        return False
    if region or not item.may_be_blank():
        raise InputError(f"{where} has no edges from which to tell the blur.")
    return True
