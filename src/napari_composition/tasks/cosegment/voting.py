"""The consensus stage: in rounds, the images score each other's objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...compose.consensus import vote_in_rounds
from ...execution.job import Job
from ...images.hints import Hints
from ...segmentation.evidence import SoupEvidence, log_odds_of
from .likelihood import FirstGuess
from .presence import find_absent
from .settings import Consensus
from .weights import CosegmentWeights

_ABSENT = np.float32(-12)
_FLOOR = 0.05  # keeps one vote of zero from overruling all the others


@dataclass(frozen=True)
class ConsensusRounds:
    """Log odds by round (the first guess comes first), image and superpixel."""

    guess: FirstGuess
    rounds: list[Sequence[NDArray[np.float32]]]
    absent: NDArray[np.bool_]
    doubtful: NDArray[np.bool_]  # may lack the object, but keeps its mask

    def picture(
        self, index: int, rgb: NDArray[np.uint8], round_number: int = -1
    ) -> NDArray[np.float32]:
        """Log odds for each pixel of `rgb`, which is this image at any size."""
        return self.guess.evidence[index].picture(self.rounds[round_number][index], rgb)


def vote(
    job: Job, settings: Consensus, guess: FirstGuess, hints: Hints, empty: NDArray[np.bool_]
) -> ConsensusRounds:
    weights = guess.weights

    def cast(log_odds: NDArray) -> NDArray:
        if settings.rescore:
            return expit(weights.inverse_temperature * log_odds)
        return np.log(expit(log_odds) + _FLOOR)

    def rescore(votes: NDArray, index: int) -> NDArray:
        evidence, poll = guess.evidence[index], guess.graphs[index].poll(votes)
        return with_votes(evidence, poll, weights, settings.strength).log_odds()

    def average(votes: NDArray, index: int) -> NDArray:
        """Eq. 7: the geometric mean of the likelihoods of the neighbours and the matches."""
        graph, own = guess.graphs[index], votes[slice(*guess.starts[index : index + 2])]
        mean = np.maximum(np.exp((graph.neighbours @ own + graph.matches @ votes) / 2) - _FLOOR, 0)
        return log_odds_of(mean / max(mean.max(), 1e-6))

    count = rescore if settings.rescore else average
    rounds = vote_in_rounds(job, guess.log_odds, guess.starts, cast, count, settings.rounds)
    odd, sure = find_absent(guess, rounds[-1])
    odd &= [not strokes for strokes in hints]
    absent = (odd & sure & settings.drop_absent) | empty
    rounds[-1] = [
        np.full_like(own, _ABSENT) if gone else own
        for own, gone in zip(rounds[-1], absent, strict=True)
    ]
    return ConsensusRounds(guess, rounds, absent, odd & ~absent)


def with_votes(
    evidence: SoupEvidence, poll: NDArray, weights: CosegmentWeights, strength: float = 1.0
) -> SoupEvidence:
    mean = float(evidence.superpixels.areas @ poll)
    cue = weights.vote * (poll - mean) + weights.mean_vote * mean + weights.vote_bias
    return evidence.plus(strength * cue, weights.segment_vote / weights.vote)
