"""The final masks: graph cuts on the likelihood and on colour models, at the input's size."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ...common.lazy import Lazy
from ...descriptors.stages import read_rgb
from ...execution.job import Job
from ...execution.memory import at_once
from ...execution.spool import SpooledList
from ...images.hints import Hints, Strokes
from ...images.item import Collection, Item
from ...images.masks import MASK_PREVIEW, MaskSequence, Packed, pack
from ...segmentation.colour_model import colour_bins, count_colours, log_ratio
from ...segmentation.outline import WORKING_BYTES, outline, traced
from ...segmentation.proposals.sam2 import Candidates
from ...segmentation.settings import GraphCut
from ...segmentation.superpixels import Superpixels
from .candidates import chosen
from .voting import ConsensusRounds


def cut(
    job: Job,
    settings: GraphCut,
    images: Collection,
    copies: Sequence[NDArray],
    consensus: ConsensusRounds,
    hints: Hints,
    candidates: Sequence[Candidates] | None,
) -> MaskSequence:
    guess, shift = consensus.guess, -np.float32(logit(settings.threshold))

    joint = None
    if settings.colour_models == "joint" and guess.learnt:
        joint = guess.learnt.colours
    elif settings.colour_models == "joint":
        joint = joint_colours(job, consensus, settings.threshold, guess.order.indices.tolist())

    def likelihood(index: int) -> tuple[Superpixels | None, NDArray] | None:
        """Only what the cut needs, since it may be sent to a worker."""
        if consensus.absent[index]:
            return None
        picture = chosen(consensus, index, candidates[index], hints[index]) if candidates else None
        if picture is not None:
            return None, picture + shift
        evidence, log_odds = guess.evidence[index], consensus.rounds[-1][index] + shift
        return evidence.superpixels, log_odds + guess.weights.growth

    packed = SpooledList.spread(
        job, partial(_cut_one, job=job, settings=settings, joint=joint),
        images, copies, Lazy(likelihood, len(images)), hints,
        share=1 if joint is None else 0.8, preview=MASK_PREVIEW,
        at_once=at_once(images, WORKING_BYTES),
    )  # fmt: skip
    return MaskSequence(packed)


def joint_colours(
    job: Job, consensus: ConsensusRounds, threshold: float, indices: Sequence[int]
) -> NDArray[np.float32]:
    """One colour model for the object in all of these images."""

    def count(at: int) -> NDArray:
        rgb = consensus.guess.copies[indices[at]]
        inside = expit(2 * (consensus.picture(indices[at], rgb) - np.float32(logit(threshold))))
        return count_colours(colour_bins(rgb), inside, 1 - inside)

    return log_ratio(reduce(np.add, SpooledList.of(job, count, len(indices), share=0.2)))


def _cut_one(
    item: Item,
    small: NDArray[np.uint8],
    likelihood: tuple[Superpixels | None, NDArray] | None,
    strokes: Strokes | None,
    job: Job,
    settings: GraphCut,
    joint: NDArray | None,
) -> Packed:
    if likelihood is None:
        return pack(np.zeros(item.shape, bool))
    (graph, log_odds), full = likelihood, read_rgb(item)
    if graph is None:
        return pack(traced(job, settings, log_odds, small, full, strokes))
    return pack(outline(job, settings, graph, log_odds, small, full, strokes, joint))
