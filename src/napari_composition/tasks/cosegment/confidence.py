"""How far each mask can be trusted."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...execution.job import Job
from ...images.masks import as_bytes
from ...images.pixels import resize
from .voting import Verdict


def confidences(verdict: Verdict, masks: Sequence[NDArray]) -> NDArray[np.float64]:
    """For each image, from 0 to 1: how well its mask agrees with its likelihood and with the
    other images' votes. An image that was left empty for lack of the object gets 0."""
    guess = verdict.guess

    def share_of_patches(index: int) -> NDArray:
        patches = guess.evidence[index].patches
        return patches.pool(resize(as_bytes(masks[index]), patches.labels.shape)) / 255

    inside = Job().map(share_of_patches, len(masks))
    polls = np.split(guess.electorate.poll(np.concatenate(inside)), guess.starts[1:-1])
    scores = []
    for index, (own, share, votes) in enumerate(zip(guess.evidence, inside, polls, strict=True)):
        areas, likelihood = own.patches.areas, expit(verdict.rounds[-1][index])
        overlap = areas @ np.minimum(share, likelihood) / (areas @ np.maximum(share, likelihood))
        scores.append(np.sqrt(overlap * max(own.patches.correlation(share, votes), 0)))
    return np.clip(np.array(scores, float), 0, 1)
