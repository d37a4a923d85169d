"""The consensus stage: in rounds, the images score each other's objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...common.lazy import Lazy
from ...compose.consensus import all_votes, vote_in_rounds
from ...execution.job import Job
from ...images.corrections import Corrections
from ...images.hints import Hints
from ...segmentation.evidence import SoupEvidence, log_odds_of
from ...segmentation.hints import obeyed
from . import teaching
from .lesson import Example, Lesson, Place, regress
from .likelihood import FirstGuess
from .presence import Presence, find_presence
from .revision import revised
from .settings import Consensus, Likelihood
from .teaching import Teacher
from .weights import CosegmentWeights

_ABSENT = np.float32(-12)
_FLOOR = 0.05  # keeps one vote of zero from overruling all the others
_MOST_EXAMPLES = 48


@dataclass(frozen=True)
class ConsensusRounds:
    """Log odds by round (the first guess comes first), image and superpixel."""

    guess: FirstGuess
    rounds: list[Sequence[NDArray[np.float32]]]
    polls: Sequence[NDArray]  # the votes that each superpixel got in the last round
    teachers: dict[int, Teacher]
    lesson: Lesson
    presence: Presence
    absent: NDArray[np.bool_]
    doubtful: NDArray[np.bool_]  # may lack the object, but keeps its mask

    def picture(
        self, index: int, rgb: NDArray[np.uint8], round_number: int = -1
    ) -> NDArray[np.float32]:
        """Log odds for each pixel of `rgb`, which is this image at any size."""
        return self.guess.evidence[index].picture(self.rounds[round_number][index], rgb)


@dataclass(frozen=True)
class _Tally:
    guess: FirstGuess
    rounds: list[Sequence[NDArray[np.float32]]]
    polls: Sequence[NDArray]
    evidence: Sequence[SoupEvidence]  # with the votes

    def place(self, index: int) -> Place:
        guess = self.guess
        gains = guess.recurrences[index].gains
        return Place(guess.scenes[index], guess.pyramids[index], gains, self.polls[index])

    def with_lesson(self, index: int, lesson: Lesson) -> tuple[SoupEvidence, NDArray]:
        evidence, log_odds = self.evidence[index], self.rounds[-1][index]
        if not lesson:
            return evidence, log_odds
        choosing, added = lesson.cues(self.place(index), self.guess.copies[index])
        taught = evidence.plus(choosing)
        return taught, log_odds + taught.log_odds() - evidence.log_odds() + added


def vote(
    job: Job,
    settings: Consensus,
    guess: FirstGuess,
    likelihood: Likelihood,
    hints: Hints,
    accepted: Corrections,
    empty: NDArray[np.bool_],
) -> ConsensusRounds:
    """Strokes come last, so that they reach no other image unless theirs is made a teacher."""
    count, growth = len(hints), guess.weights.growth
    if learnt := guess.learnt:
        teachers = {
            at: Teacher((each.log_odds > 0).astype(np.float32), each.authority)
            for at, each in enumerate(learnt.exemplars, count)
            if each.authority
        }
        guess, lesson = teaching.with_copied_labels(job, guess, teachers), learnt.lesson
        tally = _tally(job, settings, guess, guess.settled)
    else:
        tally, teachers, lesson = _teach(job, settings, guess, likelihood.hints, hints, accepted)

    taught = job.map(lambda index: tally.with_lesson(index, lesson)[1], count, share=0.1)
    presence = find_presence(job, tally.guess, taught)
    odd = presence.odd & [not any(own) for own in zip(hints, accepted, strict=True)]
    absent = (odd & presence.sure & settings.drop_absent) | empty

    def final(index: int) -> NDArray:
        if strokes := hints[index]:
            return obeyed(tally.with_lesson(index, lesson)[0], taught[index], strokes, growth)
        return np.full_like(taught[index], _ABSENT) if absent[index] else taught[index]

    rounds = [*tally.rounds[:-1], job.map(final, count, share=0)]
    return ConsensusRounds(
        guess, rounds, tally.polls, teachers, lesson, presence, absent, odd & ~absent
    )


def untaught(job: Job, settings: Consensus, guess: FirstGuess) -> Sequence[NDArray[np.float32]]:
    """The log odds after the rounds of voting, before the user has any say."""
    return _tally(job, settings, guess, guess.settled).rounds[-1]


def with_votes(
    evidence: SoupEvidence, poll: NDArray, weights: CosegmentWeights, strength: float = 1.0
) -> SoupEvidence:
    mean = float(evidence.superpixels.areas @ poll)
    cue = weights.vote * (poll - mean) + weights.mean_vote * mean + weights.vote_bias
    return evidence.plus(strength * cue, weights.segment_vote / weights.vote)


def _teach(
    job: Job,
    settings: Consensus,
    guess: FirstGuess,
    strength: float,
    hints: Hints,
    accepted: Corrections,
) -> tuple[_Tally, dict[int, Teacher], Lesson]:
    order, growth = guess.order, guess.weights.growth

    def tally_with(teachers: dict[int, Teacher]) -> _Tally:
        # Of identical images, the first votes for all.
        by_digest = {order.digests[at]: each.log_odds for at, each in teachers.items()}
        fixed = {at: by_digest[own] for at, own in enumerate(order.digests) if own in by_digest}
        return _tally(job, settings, teaching.with_copied_labels(job, guess, teachers), fixed)

    teachers = finished = teaching.accepted_teachers(job, guess, accepted)
    colours = None
    tally = tally_with(teachers)
    hinted = {at: own for at in teaching.in_order(order, hints) if (own := hints[at])}
    if strength and hinted:
        before = [own + growth for own in tally.rounds[-1]]
        after = {
            at: obeyed(tally.evidence[at], tally.rounds[-1][at], strokes, growth) + growth
            for at, strokes in hinted.items()
            if not accepted[at]
        }
        more, colours = job.call(
            lambda: teaching.hinted_teachers(guess, hints, before, after, strength)
        )
        if more:
            tally = tally_with(teachers := teachers | more)

    # Masks that strokes have shaped are too rough to regress on.
    examples = [
        Example(tally.place(at), tally.rounds[-1][at] + growth, each.inside)
        for at, each in list(finished.items())[:: len(finished) // (_MOST_EXAMPLES + 1) + 1]
    ]
    lesson = job.call(lambda: regress(examples, job.rng()))
    return tally, teachers, replace(lesson, colours=colours)


def _tally(
    job: Job, settings: Consensus, guess: FirstGuess, fixed: Mapping[int, NDArray]
) -> _Tally:
    """`fixed` holds the log odds of the images whose votes never change."""
    weights, count = guess.weights, len(guess.log_odds)
    strength = settings.strength * guess.vote_share * (settings.rescore and settings.rounds > 0)

    def sharpened(log_odds: NDArray) -> NDArray:
        return expit(weights.inverse_temperature * log_odds)

    def logarithm(log_odds: NDArray) -> NDArray:
        return np.log(expit(log_odds) + _FLOOR)

    def rescore(votes: NDArray, index: int) -> NDArray:
        evidence, poll = guess.evidence[index], guess.poll(index, votes)
        return with_votes(evidence, poll, weights, strength).log_odds()

    def average(votes: NDArray, index: int) -> NDArray:
        """Eq. 7: the geometric mean of the likelihoods of the neighbours and the matches."""
        graph, own = guess.graphs[index], votes[slice(*guess.starts[index : index + 2])]
        mean = np.maximum(np.exp((graph.neighbours @ own + graph.matches @ votes) / 2) - _FLOOR, 0)
        return log_odds_of(mean / max(mean.max(), 1e-6))

    # An applied run's images have made up their minds, so further rounds would change nothing.
    steps = min(settings.rounds, 1) if guess.learnt and settings.rescore else settings.rounds
    cast, recount = (sharpened, rescore) if settings.rescore else (logarithm, average)
    rounds = vote_in_rounds(job, guess.log_odds, guess.starts, cast, recount, steps, 0.8, fixed)
    votes = all_votes(rounds[max(steps - 1, 0)], guess.starts, sharpened, fixed)
    polls = Lazy(lambda index: guess.poll(index, votes), count)
    evidence = Lazy(lambda at: with_votes(guess.evidence[at], polls[at], weights, strength), count)
    rounds += revised(job, guess, rounds[-1], fixed, strength * settings.revise)
    return _Tally(guess, rounds, polls, evidence)
