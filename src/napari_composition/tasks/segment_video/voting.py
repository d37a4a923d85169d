"""The consensus stage: in rounds, each superpixel takes the opinion of its likes.

A frame needs only its own ballots and one number for each patch of the video, so the frames are
streamed, and their windows of partners overlap without seams.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.hints import Hints
from . import hinting
from .ballots import Ballots, beliefs_of
from .features import Looks
from .footage import Footage
from .kinds import by_kind
from .motion import Motion
from .saliency import Guess
from .settings import Voting

_LEAST_SAY = 0.02


@dataclass(frozen=True)
class Rounds:
    """Log odds by round (the first guess comes first), frame and patch."""

    log_odds: list[SpooledList[NDArray[np.float32]]]

    @property
    def final(self) -> SpooledList[NDArray[np.float32]]:
        return self.log_odds[-1]


def vote(
    job: Job,
    settings: Voting,
    footage: Footage,
    motion: SpooledList[Motion],
    guess: Guess,
    looks: Looks,
    matches: SpooledList[sparse.csr_array],
    hints: Hints,
) -> Rounds:
    count, share = len(footage), (0.25 if any(hints) else 0.8) / max(settings.rounds, 1)

    def gather(index: int) -> Ballots:
        return Ballots(matches[index], motion[index].landing, footage.patches[index].diffusion())

    ballots = SpooledList.of(job, gather, count, share=0.2)

    def elect(first: SpooledList[NDArray], weights: NDArray, fixed: Hints) -> Rounds:
        say = np.repeat((weights + _LEAST_SAY).astype(np.float32), np.diff(footage.starts))

        def recount(beliefs: NDArray, index: int) -> NDArray:
            if fixed[index]:
                return first[index]
            own = beliefs[footage.span(index)]
            return ballots[index].count(settings, first[index], own, beliefs, say)

        rounds, beliefs = [first], np.empty_like(say)
        for _ in range(settings.rounds):
            for index in range(count):
                beliefs[footage.span(index)] = beliefs_of(rounds[-1][index])
            rounds.append(SpooledList.of(job, partial(recount, beliefs), count, share=share))
        return Rounds(rounds)

    if looks.is_learned and settings.rounds and settings.distant:
        guess = by_kind(job, guess, looks, settings.distant)
    unaided = elect(guess.log_odds, guess.weights, (None,) * count)
    if not any(hints):
        return unaided
    carried = hinting.carry(job, settings, footage, looks, ballots, guess, unaided.final, hints)
    return elect(carried, hinting.weights(hints), hints)
