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
from ...segmentation.superpixels import Patches
from ..cosegment.masks import WORKING_BYTES, finished, outline
from .ballots import beliefs_of
from .footage import Footage
from .settings import VideoMasks
from .voting import Rounds

_COLOUR_FRAMES = 2  # on each side


def cut(
    job: Job,
    settings: VideoMasks,
    images: Collection,
    footage: Footage,
    rounds: Rounds,
    hints: Hints,
) -> MaskSequence:
    count, shift = len(footage), -np.float32(logit(settings.threshold))

    def colours(index: int) -> NDArray:
        inside = beliefs_of(rounds.final[index] + shift).take(footage.patches[index].labels)
        return count_colours(colour_bins(footage.copies[index]), inside, 1 - inside)

    is_joint = settings.colour_models == "joint"
    counts = SpooledList.of(job, colours, count if is_joint else 0, share=0.1)

    def colours_near(index: int) -> NDArray | None:
        near = counts[max(index - _COLOUR_FRAMES, 0) : index + _COLOUR_FRAMES + 1]
        return log_ratio(np.sum(near, 0)) if is_joint else None

    packed = SpooledList.spread(
        job, partial(_cut_one, job, settings, shift), footage.patches, rounds.final,
        footage.copies, footage.frames, hints, Lazy(colours_near, count),
        share=0.9, preview=MASK_PREVIEW, at_once=at_once(images, WORKING_BYTES),
    )  # fmt: skip
    return MaskSequence(packed)


def _cut_one(
    job: Job,
    settings: VideoMasks,
    shift: np.float32,
    patches: Patches,
    log_odds: NDArray,
    small: NDArray[np.uint8],
    full: NDArray[np.uint8],
    strokes: Strokes | None,
    joint: NDArray | None,
) -> Packed:
    by_patch, shape = log_odds + shift, full.shape[:2]
    if by_patch.max() <= 0:  # colours may complete an object, but not conjure one
        return pack(finished(np.zeros(shape, bool), shape, strokes))
    return pack(outline(job, settings, patches, by_patch, small, full, strokes, joint))
