"""The final masks: graph cuts on the likelihood and on colour models, at the input's size."""

from collections.abc import Sequence
from functools import partial, reduce

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ...common.lazy import Lazy
from ...descriptors.colour import to_lab
from ...descriptors.stages import read_rgb
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.hints import OBJECT, Hints, Strokes
from ...images.item import Collection, Item
from ...images.masks import MASK_PREVIEW, MaskSequence, Packed, pack
from ...images.pixels import resize, stretch_mask
from ...segmentation import graphcut
from ...segmentation.colour_model import colour_bins, count_colours, log_ratio
from ...segmentation.superpixels import Patches
from .evidence import SpotField
from .settings import Masks
from .spots import tidy
from .voting import Verdict

_COLOUR_WEIGHT, _COLOUR_LIMIT = 0.6, 4.0
_PATCH_SMOOTHNESS, _PIXEL_SMOOTHNESS, _SPOT_SMOOTHNESS = 0.1, 2.0, 1.0
_GROWTH = 0.45  # offsets the cut's habit of trimming thin parts
_FIRST_BAND, _LATER_BAND = 6, 3
_FOUNDING = 2.0
_CERTAIN = 20.0
WORKING_BYTES = 20  # a pixel


def cut(
    job: Job,
    settings: Masks,
    images: Collection,
    copies: Sequence[NDArray],
    verdict: Verdict,
    hints: Hints,
) -> MaskSequence:
    shift = -np.float32(logit(settings.threshold))

    def first_colours(index: int) -> NDArray:
        inside = expit(2 * (verdict.picture(index, copies[index]) + shift))
        return count_colours(colour_bins(copies[index]), inside, 1 - inside)

    joint = None
    if settings.colour_models == "joint":
        counts = SpooledList.of(job, first_colours, len(images), share=0.2)
        joint = log_ratio(reduce(np.add, verdict.guess.order.pick(counts)))

    def opinion(index: int) -> tuple[Patches | SpotField, NDArray] | None:
        evidence = verdict.guess.evidence[index]
        ground = evidence if isinstance(evidence, SpotField) else evidence.patches
        return None if verdict.absent[index] else (ground, verdict.rounds[-1][index])

    packed = SpooledList.spread(
        job, partial(_cut_one, job=job, settings=settings, joint=joint),
        images, copies, Lazy(opinion, len(images)), hints,
        share=1 if joint is None else 0.8, preview=MASK_PREVIEW,
        at_once=at_once(images, WORKING_BYTES),
    )  # fmt: skip
    return MaskSequence(packed)


def _cut_one(
    item: Item,
    small: NDArray[np.uint8],
    opinion: tuple[Patches | SpotField, NDArray] | None,
    strokes: Strokes | None,
    job: Job,
    settings: Masks,
    joint: NDArray | None,
) -> Packed:
    if opinion is None:
        return pack(np.zeros(item.shape, bool))
    (ground, by_patch), full = opinion, read_rgb(item)
    shift = -np.float32(logit(settings.threshold))
    if isinstance(ground, Patches):
        by_patch = by_patch + shift + _GROWTH
        return pack(outline(job, settings, ground, by_patch, small, full, strokes, joint))
    rgb = resize(full, graphcut.ladder(small.shape, item.shape)[-1])
    log_odds = _pinned(ground.picture(by_patch, rgb) + shift, strokes)
    smoothness = _SPOT_SMOOTHNESS * settings.smoothness
    free = np.abs(log_odds) < min(3 * smoothness, 3.9)
    mask = tidy(graphcut.cut_pixels(to_lab(rgb), log_odds, log_odds > 0, free, smoothness))
    return pack(finished(mask, item.shape, strokes))


def outline(
    job: Job,
    settings: Masks,
    patches: Patches,
    by_patch: NDArray,
    small: NDArray[np.uint8],
    full: NDArray[np.uint8],
    strokes: Strokes | None,
    joint: NDArray | None,
) -> NDArray[np.bool_]:
    """The mask at the size of `full`, from log odds for the patches of its working copy."""
    if strokes:
        by_patch = by_patch + patches.pool(_pinned(np.zeros(small.shape[:2]), strokes))
    mask, colours = _cut_coarsely(patches, small, by_patch, joint, settings)
    for number, shape in enumerate(graphcut.ladder(small.shape, full.shape[:2])):
        job.check()
        rgb, zoom = resize(full, shape), shape[0] / len(small)
        log_odds = patches.paint(by_patch, shape) + colours.take(colour_bins(rgb))
        mask = stretch_mask(mask, shape)
        free = graphcut.band(mask, _LATER_BAND if number else max(2, round(_FIRST_BAND * zoom)))
        smoothness = _PIXEL_SMOOTHNESS * settings.smoothness * zoom
        mask = graphcut.cut_pixels(to_lab(rgb), _pinned(log_odds, strokes), mask, free, smoothness)
    return finished(mask, full.shape[:2], strokes)


def finished(mask: NDArray, shape: tuple[int, ...], strokes: Strokes | None) -> NDArray[np.bool_]:
    """The mask at full size, where strokes have the last word."""
    mask = stretch_mask(mask, shape)
    return np.where(strokes.labels > 0, strokes.labels == OBJECT, mask) if strokes else mask


def _pinned(log_odds: NDArray, strokes: Strokes | None) -> NDArray:
    return log_odds + _CERTAIN * strokes.signs(log_odds.shape) if strokes else log_odds


def _cut_coarsely(
    patches: Patches, rgb: NDArray, log_odds: NDArray, joint: NDArray | None, settings: Masks
) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """A mask of whole patches, and the log odds that each colour adds."""
    bins, inside = colour_bins(rgb), expit(2 * log_odds).take(patches.labels)
    ratio = log_ratio(count_colours(bins, inside, 1 - inside)) if joint is None else joint
    colours = _COLOUR_WEIGHT * settings.colour_weight * ratio.clip(-_COLOUR_LIMIT, _COLOUR_LIMIT)
    total = log_odds + patches.pool(colours.take(bins))
    chosen = graphcut.cut_patches(patches, total, _PATCH_SMOOTHNESS * settings.smoothness)
    # Colours may complete an object, but not found one.
    parts = cv2.connectedComponents(chosen.take(patches.labels).view(np.uint8))[1]
    founders = chosen & (log_odds >= min(_FOUNDING, log_odds.max()))
    founded = np.bincount(parts.ravel(), founders.take(patches.labels).ravel()) > 0
    return founded.take(parts), colours
