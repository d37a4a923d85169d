"""With learned descriptors, the whole video agrees on which kind of thing is moving."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...execution.spool import SpooledList
from .ballots import beliefs_of
from .features import Looks
from .saliency import Guess

_WEIGHT, _NEUTRAL = 2.0, 0.6
_TYPICAL = 99.5  # the percentile of the scores that stands for the object
_SURVEYED = 200


def by_kind(job: Job, guess: Guess, looks: Looks, strength: float) -> Guess:
    """The guess, raised where a ridge regression of it on the descriptors expects an object."""
    surveyed = np.unique(np.linspace(0, len(looks) - 1, _SURVEYED).astype(int)).tolist()

    def rows(index: int) -> NDArray[np.float32]:
        return np.pad(looks[index].astype(np.float32), ((0, 0), (0, 1)), constant_values=1)

    def moments(number: int) -> NDArray:
        table, beliefs = rows(index := surveyed[number]), beliefs_of(guess.log_odds[index])
        return guess.weights[index] * table.T @ np.column_stack([table, beliefs])

    sums = np.array(job.map(moments, len(surveyed), share=0), np.float64).sum(0)
    rule = np.linalg.solve(sums[:, :-1] + np.eye(len(sums)), sums[:, -1])
    top = np.percentile(np.concatenate([rows(index) @ rule for index in surveyed]), _TYPICAL)

    def work(index: int) -> NDArray[np.float32]:
        kinship = np.clip(rows(index) @ rule / max(top, 0.1), 0, 1)
        change = strength * _WEIGHT * (kinship - _NEUTRAL)
        return (guess.log_odds[index] + change).astype(np.float32)

    return replace(guess, log_odds=SpooledList.of(job, work, len(looks), share=0))
