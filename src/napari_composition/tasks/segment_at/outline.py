"""The mask at a point, and its likelihood."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ...execution.job import Job
from ...images.pixels import resize
from ..cosegment.masks import outline
from ..cosegment.settings import Masks
from .choice import Guess
from .settings import Outline
from .windows import Picture

_CLICKED = 6.0  # log odds of the patch under the point


def cut(
    job: Job, settings: Outline, point: tuple[int, int], picture: Picture, guess: Guess
) -> NDArray[np.bool_]:
    """The part of the graph cut's object that holds the point."""
    window, study = guess.window, guess.window.study
    log_odds = guess.log_odds - np.float32(logit(settings.threshold))
    log_odds[study.patch_at(window.place)] = _CLICKED
    full = np.ascontiguousarray(picture.full[window.box])
    small = resize(full, study.rgb.shape)  # the study's own copy has its contrast stretched
    own = Masks(smoothness=settings.smoothness)
    part = job.call(
        lambda: outline(job, own, study.scene.patches, log_odds, small, full, None, None)
    ).astype(np.uint8)
    click = tuple((point - window.corner)[::-1].tolist())
    if not part[click[::-1]]:  # a speck of another colour; join it to the object beside it
        rows, columns = np.nonzero(part)
        nearest = np.hypot(columns - click[0], rows - click[1]).argsort()[:1]
        ends = zip(columns[nearest].tolist(), rows[nearest].tolist(), strict=True)
        cv2.line(part, click, next(ends, click), 1, 2)
    parts = cv2.connectedComponents(part)[1]
    mask = np.zeros(picture.full.shape[:2], bool)
    mask[window.box] = parts == parts[click[::-1]]
    return mask


def likelihood(guess: Guess, shape: tuple[int, int]) -> NDArray[np.float32]:
    patches = guess.window.study.scene.patches
    return guess.window.in_image(patches.paint(expit(guess.log_odds), patches.labels.shape), shape)
