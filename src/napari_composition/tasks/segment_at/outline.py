"""The mask at a point."""

from itertools import accumulate

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ...execution.job import Job
from ...images.pixels import resize
from ...segmentation.clicks.closeup import part_at
from ...segmentation.outline import outline
from ...segmentation.settings import GraphCut
from .choice import BestWindow, Nest
from .settings import Outline
from .windows import ClickedImage

_CLICKED = 6.0  # log odds of the superpixel under the point


def cut(
    job: Job, settings: Outline, point: tuple[int, int], image: ClickedImage, nest: Nest
) -> NDArray[np.bool_]:
    return nested_masks(job, settings, point, image, nest)[-1]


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
    window, superpixels = best.window, best.window.composition.scene.superpixels
    log_odds = best.log_odds - np.float32(logit(settings.threshold))
    log_odds[superpixels.at(window.place)] = _CLICKED
    full = np.ascontiguousarray(image.full[window.box])
    small = resize(full, superpixels.labels.shape)  # its working copy has stretched contrast
    own = GraphCut(smoothness=settings.smoothness)
    part = job.call(lambda: outline(job, own, superpixels, log_odds, small, full)).astype(np.uint8)
    click = tuple((point - window.corner)[::-1].tolist())
    if not part[click[::-1]]:  # a speck of another colour; join it to the object beside it
        rows, columns = np.nonzero(part)
        nearest = np.hypot(columns - click[0], rows - click[1]).argsort()[:1]
        ends = zip(columns[nearest].tolist(), rows[nearest].tolist(), strict=True)
        cv2.line(part, click, next(ends, click), 1, 2)
    mask = np.zeros(image.full.shape[:2], bool)
    mask[window.box] = part_at(part > 0, click[::-1])
    return mask
