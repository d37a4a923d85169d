"""How far each mask can be trusted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...descriptors.stages import Copies
from ...execution.job import Job
from ...images.masks import as_bytes
from ...images.pixels import resize, stretch_mask
from ...segmentation.colour_model import colour_bins, count_colours, log_ratio
from ...segmentation.proposals.sam2 import GRID, Candidates
from .layout import look_like_fields
from .voting import ConsensusRounds, with_votes

_NUDGE, _COLOUR = 1.5, 0.6  # in log odds
_PEAKS = 0.3, 3.0  # times the usual one
_LENIENCY, _FIELD_CONFIDENCE = 1.5, 0.3


def confidences(consensus: ConsensusRounds, masks: Sequence[NDArray]) -> NDArray[np.float64]:
    """For each image, from 0 to 1: how little its mask moves with the threshold and the soup.

    It is lowered where the image may lack the object, and is 0 where the mask is empty.
    """
    steadiness = Job().map(lambda at: _steadiness(consensus, at, masks[at]), len(masks))
    # A mask that moves is to be doubted the more, the less any part of its image recurs.
    guess = consensus.guess
    peaks = np.array([each.peak for each in guess.recurrences]) / max(guess.peak, 1e-3)
    doubt = peaks.clip(*_PEAKS) ** -guess.weights.reassurance
    return np.clip(steadiness**doubt * consensus.presence.chances, 0, 1)


def _steadiness(consensus: ConsensusRounds, index: int, mask: NDArray) -> float:
    guess = consensus.guess
    evidence = with_votes(
        guess.evidence[index], consensus.polls[index], guess.weights, guess.vote_share
    )
    superpixels, hierarchies = evidence.superpixels, evidence.segments.hierarchies
    inside = superpixels.pool(resize(as_bytes(mask), superpixels.labels.shape)) / 255

    def overlap(first: NDArray, second: NDArray) -> float:
        shared, joint = np.minimum(first, second), np.maximum(first, second)
        return float(superpixels.areas @ shared / (superpixels.areas @ joint + 1e-6))

    log_odds = consensus.rounds[-1][index] + guess.weights.growth
    bins, likely = colour_bins(guess.copies[index]), expit(2 * log_odds).take(superpixels.labels)
    ratio = log_ratio(count_colours(bins, likely, 1 - likely)).clip(-4, 4)
    coloured = log_odds + _COLOUR * superpixels.pool(ratio.take(bins))
    by_threshold = overlap(expit(2 * (coloured - _NUDGE)), expit(2 * (coloured + _NUDGE)))

    rest, by_soup = log_odds - evidence.log_odds(), []
    for number in np.unique(hierarchies):
        scores = np.where(hierarchies == number, evidence.for_segments, -np.inf)
        alone = rest + replace(evidence, for_segments=scores).log_odds()
        by_soup.append(overlap(inside, expit(2 * alone)))
    return float(np.sqrt(by_threshold * np.mean(by_soup or [0])))


def supported(
    consensus: ConsensusRounds, candidates: Sequence[Candidates], masks: Sequence[NDArray]
) -> NDArray[np.float64]:
    """Confidences: how nearly each mask is a segment that SAM itself thinks well of.

    They are lowered where the likelihood is vague, and where the image may lack the object.
    """
    guess = consensus.guess

    def one(index: int) -> float:
        own, offered = stretch_mask(masks[index], GRID), candidates[index]
        segments, areas = offered.stored > 0, guess.scenes[index].superpixels.areas
        overlaps = (segments & own).sum((1, 2)) / (segments | own).sum((1, 2))
        log_odds = consensus.rounds[-1][index] + guess.weights.growth
        least, most = (areas @ expit(2 * (log_odds + nudge)) for nudge in (-_NUDGE, _NUDGE))
        return (overlaps * offered.qualities).max(initial=0) * np.sqrt(least / (most + 1e-9))

    return np.array(Job().map(one, len(masks))) * consensus.presence.chances


def most_confidence(copies: Copies) -> float:
    """The limit for masks of large objects. It is low if the images could well be fields."""
    return _FIELD_CONFIDENCE if could_be_fields(Job(), copies) else 1.0


def could_be_fields(job: Job, copies: Copies) -> bool:
    return look_like_fields(job, copies, _LENIENCY)
