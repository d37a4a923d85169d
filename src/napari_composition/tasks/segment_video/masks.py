"""The masks stage: graph cuts on the consensus and on the colours of nearby frames."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.hints import Hints, Strokes
from ...images.item import Collection
from ...images.masks import MASK_PREVIEW, MaskSequence, Packed, pack
from ...segmentation.colour_model import colour_bins, count_colours, log_ratio
from ...segmentation.outline import WORKING_BYTES, finished, outline
from ...segmentation.superpixels import Superpixels
from .frames import VideoGraph
from .saliency import as_votes
from .settings import VideoMasks
from .voting import Rounds

_COLOUR_FRAMES = 2  # on each side


def cut(
    job: Job,
    settings: VideoMasks,
    images: Collection,
    video: VideoGraph,
    rounds: Rounds,
    hints: Hints,
) -> MaskSequence:
    count, shift = len(video), -np.float32(logit(settings.threshold))

    def colours(index: int) -> NDArray:
        inside = as_votes(rounds[-1][index] + shift).take(video.superpixels[index].labels)
        return count_colours(colour_bins(video.copies[index]), inside, 1 - inside)

    is_joint = settings.colour_models == "joint"
    counts = SpooledList.of(job, colours, count if is_joint else 0, share=0.1)

    def colours_near(index: int) -> NDArray | None:
        near = counts[max(index - _COLOUR_FRAMES, 0) : index + _COLOUR_FRAMES + 1]
        return log_ratio(np.sum(near, 0)) if is_joint else None

    packed = SpooledList.spread(
        job, partial(_cut_one, job, settings, shift), video.superpixels, rounds[-1],
        video.copies, video.frames, hints, Lazy(colours_near, count),
        share=0.9, preview=MASK_PREVIEW, at_once=at_once(images, WORKING_BYTES),
    )  # fmt: skip
    return MaskSequence(packed)


def _cut_one(
    job: Job,
    settings: VideoMasks,
    shift: np.float32,
    superpixels: Superpixels,
    log_odds: NDArray,
    small: NDArray[np.uint8],
    full: NDArray[np.uint8],
    strokes: Strokes | None,
    joint: NDArray | None,
) -> Packed:
    by_superpixel, shape = log_odds + shift, full.shape[:2]
    if by_superpixel.max() <= 0:  # colours alone are no evidence of an object
        return pack(finished(np.zeros(shape, bool), shape, strokes))
    return pack(outline(job, settings, superpixels, by_superpixel, small, full, strokes, joint))
