"""The consensus stage: in rounds, the images score each other's objects."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...execution.job import Job
from ...images.hints import Hints
from .evidence import log_odds_of
from .likelihood import FirstGuess
from .presence import find_absent
from .settings import Consensus

_ABSENT = np.float32(-12)


@dataclass(frozen=True)
class Verdict:
    """Log odds by round (the first guess comes first), image and patch."""

    guess: FirstGuess
    rounds: list[list[NDArray[np.float32]]]
    absent: NDArray[np.bool_]
    doubtful: NDArray[np.bool_]  # may lack the object, but keeps its mask

    def picture(
        self, index: int, rgb: NDArray[np.uint8], round_number: int = -1
    ) -> NDArray[np.float32]:
        """Log odds for each pixel of `rgb`, which is this image at any size."""
        return self.guess.evidence[index].picture(self.rounds[round_number][index], rgb)


def vote(job: Job, settings: Consensus, guess: FirstGuess, hints: Hints) -> Verdict:
    count = len(guess.log_odds)
    rounds = [guess.log_odds]

    def rescore(votes: list[NDArray], index: int) -> NDArray:
        return guess.evidence[index].with_votes(votes[index], settings.strength).log_odds()

    for _ in range(settings.rounds):
        log_odds = np.concatenate(rounds[-1])
        if settings.rescore:
            votes = guess.electorate.poll(expit(guess.weights.conviction * log_odds))
            work = partial(rescore, np.split(votes, guess.starts[1:-1]))
            rounds.append(job.map(work, count, share=1 / settings.rounds))
        else:
            agreed = np.split(guess.electorate.consensus(expit(log_odds)), guess.starts[1:-1])
            rounds.append([log_odds_of(own / max(own.max(), 1e-6)) for own in agreed])
            job.advance(1 / settings.rounds)
    odd, sure = find_absent(guess, rounds[-1])
    odd &= [not strokes for strokes in hints]
    absent = odd & sure & settings.drop_absent
    rounds[-1] = [
        np.full_like(own, _ABSENT) if gone else own
        for own, gone in zip(rounds[-1], absent, strict=True)
    ]
    return Verdict(guess, rounds, absent, odd & ~absent)
