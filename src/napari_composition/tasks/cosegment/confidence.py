"""How far each mask can be trusted."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...descriptors.stages import Copies
from ...execution.job import Job
from ...images.masks import as_bytes
from ...images.pixels import resize
from .layout import look_like_fields
from .voting import ConsensusRounds

_LENIENCY, _FIELD_CONFIDENCE = 1.5, 0.3


def confidences(consensus: ConsensusRounds, masks: Sequence[NDArray]) -> NDArray[np.float64]:
    """For each image, from 0 to 1: how well its mask agrees with its likelihood and with the
    other images' votes. An image that was left empty for lack of the object gets 0."""
    guess = consensus.guess

    def share_of_superpixels(index: int) -> NDArray:
        superpixels = guess.evidence[index].superpixels
        return superpixels.pool(resize(as_bytes(masks[index]), superpixels.labels.shape)) / 255

    inside = Job().map(share_of_superpixels, len(masks))
    scores = []
    for index, (own, share) in enumerate(zip(guess.evidence, inside, strict=True)):
        areas, likelihood = own.superpixels.areas, expit(consensus.rounds[-1][index])
        overlap = areas @ np.minimum(share, likelihood) / (areas @ np.maximum(share, likelihood))
        agreement = own.superpixels.correlation(share, consensus.polls[index])
        scores.append(np.sqrt(overlap * max(agreement, 0)))
    return np.clip(np.array(scores, float), 0, 1)


def most_confidence(copies: Copies) -> float:
    """The limit for masks of large objects. It is low if the images could well be fields."""
    return _FIELD_CONFIDENCE if look_like_fields(Job(), copies, _LENIENCY) else 1.0
