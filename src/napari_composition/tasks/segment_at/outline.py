"""The mask at a point."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ...execution.job import Job
from ...images.corrections import Click
from ...images.pixels import resize
from ...segmentation.clicks.closeup import ClickedMask, part_at
from ...segmentation.clicks.proposed import with_proposals
from ...segmentation.clicks.region import after_click
from ...segmentation.outline import outline, traced
from ...segmentation.proposals.embeddings import Embeddings
from ...segmentation.proposals.sam2 import Candidates
from ...segmentation.settings import GraphCut
from .choice import Nest, choose_with
from .settings import MOST_STEPS, Choice, Outline
from .windows import BestWindow, ClickedImage, Window

_CLICKED = 6.0  # log odds of the superpixel under the point


def cut(
    job: Job,
    settings: Outline,
    point: tuple[int, int],
    further: Sequence[tuple] | None,
    image: ClickedImage,
    nest: Nest,
    embeddings: Embeddings | None,
) -> NDArray[np.bool_]:
    mask = nested_masks(job, settings, point, image, nest)[-1]
    clicks, guessed = all_clicks(point, further), np.zeros_like(mask)
    for count, click in enumerate(clicks[1:], 1):
        before = ClickedMask(image.full, mask, click, clicks[:count], guessed=guessed)
        mask = job.call(partial(after_click, before))
        if embeddings:
            mask = job.call(partial(with_proposals, before, mask, embeddings, 0))
        guessed = guessed | (mask != before.mask)
    return mask


def all_clicks(point: tuple[int, int], further: Sequence[tuple] | None) -> list[Click]:
    return [Click(point, True), *map(Click._make, further or ())]


def alternatives(
    settings: Outline,
    choice: Choice,
    point: tuple[int, int],
    image: ClickedImage,
    windows: list[Window],
    candidates: Candidates | None,
    embeddings: Embeddings | None,
) -> dict[int, NDArray[np.bool_]]:
    """The distinct nested masks by their step from the best, the smallest first."""
    job, found = Job(), {}
    for sign in (-1, 1):
        furthest = choice.model_copy(update={"alternative": sign * MOST_STEPS})
        nest = choose_with(job, furthest, windows, candidates, embeddings)
        masks = nested_masks(job, settings, point, image, nest)
        for step, mask in enumerate(masks):
            if not (step and np.array_equal(mask, masks[step - 1])):
                found[sign * step] = mask
    return dict(sorted(found.items()))


def nested_masks(
    job: Job, settings: Outline, point: tuple[int, int], image: ClickedImage, nest: Nest
) -> list[NDArray[np.bool_]]:
    """Each holds the one before it, or lies within that."""
    masks = (_cut_one(job, settings, point, image, best) for best in nest.steps)
    if nest.is_growing:
        return list(accumulate(masks, np.logical_or))
    return list(accumulate(masks, lambda outer, inner: part_at(outer & inner, point)))


def _cut_one(
    job: Job, settings: Outline, point: tuple[int, int], image: ClickedImage, best: BestWindow
) -> NDArray[np.bool_]:
    """The part of the graph cut's object that holds the point."""
    own, shift = GraphCut(smoothness=settings.smoothness), np.float32(logit(settings.threshold))
    if best.proposed is None:
        box, superpixels = best.window.box, best.window.composition.scene.superpixels
        log_odds = best.log_odds - shift
        log_odds[superpixels.at(best.window.place)] = _CLICKED
        full = np.ascontiguousarray(image.full[box])
        small = resize(full, superpixels.labels.shape)  # its working copy has stretched contrast
        work = partial(outline, job, own, superpixels, log_odds, small, full)
    else:
        box = slice(0, None), slice(0, None)
        work = partial(traced, job, own, best.proposed - shift, image.small, image.full)
    part = job.call(work).astype(np.uint8)
    click = int(point[1] - box[1].start), int(point[0] - box[0].start)
    if not part[click[::-1]]:  # a speck of another colour; join it to the object beside it
        rows, columns = np.nonzero(part)
        nearest = np.hypot(columns - click[0], rows - click[1]).argsort()[:1]
        ends = zip(columns[nearest].tolist(), rows[nearest].tolist(), strict=True)
        cv2.line(part, click, next(ends, click), 1, 2)
    mask = np.zeros(image.full.shape[:2], bool)
    mask[box] = part_at(part > 0, click[::-1])
    return mask
