"""Spreads strokes over their own frame, and carries the outcome through the whole video."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.hints import Hints, Strokes
from ...segmentation.soup import Recipe, Segments
from ...segmentation.superpixels import Patches
from ..cosegment.evidence import LargeObjects
from ..cosegment.guidance import obey
from ..cosegment.weights import HANDCRAFTED
from .ballots import Ballots, beliefs_of
from .footage import Footage
from .matches import voters
from .saliency import LOWEST, Guess
from .settings import Voting

_HINTED_SAY = 3.0  # a hinted frame's votes count this many times
_EXAMPLES = 2  # every frame is matched to its nearest hinted frames, however far they are
_EXAMPLE_VOTE = 0.1  # beside 1 for all of its ordinary matches
_FOUND, _NOT_FOUND = 4.0, -2.0
_BEST_SEGMENTS = 100
_RECOUNTS = 2
_STEERED = 1.1  # a little over 1, so that what the hinted frames never show loses ground


def weights(hints: Hints) -> NDArray[np.float32]:
    return np.array([_HINTED_SAY if strokes else 1 for strokes in hints], np.float32)


def carry(
    job: Job,
    settings: Voting,
    footage: Footage,
    looks: SpooledList[NDArray],
    ballots: SpooledList[Ballots],
    guess: Guess,
    unaided: SpooledList[NDArray],
    hints: Hints,
) -> SpooledList[NDArray[np.float32]]:
    """The first guess, with what the strokes change in every frame."""
    count, say_by_frame = len(footage), weights(hints)
    hinted = np.flatnonzero([strokes is not None for strokes in hints])
    gaps = [np.abs(hinted - index).min() for index in range(count)]

    def examples(index: int) -> Ballots:
        own = ballots[index]
        if hints[index]:
            return own
        nearest = hinted[np.argsort(np.abs(hinted - index), kind="stable")[:_EXAMPLES]].tolist()
        extra = voters(job, footage.starts, looks, index, nearest)
        return replace(own, distant=own.distant + np.float32(_EXAMPLE_VOTE) * extra)

    widened = SpooledList.of(job, examples, count, share=0.2)

    def sweep(seed: Callable[[int], NDArray]) -> SpooledList[NDArray[np.float32]]:
        """Frames are decided outwards from the hinted ones, and then vote too."""
        decided: SpooledList[NDArray[np.float32]] = SpooledList(count)
        beliefs, say = np.zeros((2, footage.starts[-1]), np.float32)
        for index in np.argsort(gaps, kind="stable").tolist():
            if hints[index]:
                log_odds = seed(index)
            else:
                own, first = widened[index], guess.log_odds[index]
                log_odds = np.zeros_like(first)
                for _ in range(_RECOUNTS):
                    log_odds = own.count(settings, first, beliefs_of(log_odds), beliefs, say)
            span = footage.span(index)
            beliefs[span], say[span] = beliefs_of(log_odds), say_by_frame[index]
            decided.store(index, log_odds)
            job.advance(0.05 / count)
        return decided

    steered = sweep(lambda at: _spread(footage.patches[at], looks[at], unaided[at], hints[at]))
    # Any sweep loses parts on its way. What one without the strokes loses too is not their doing.
    control = sweep(lambda at: unaided[at])

    def corrected(index: int) -> NDArray[np.float32]:
        if hints[index]:
            return steered[index]
        change = _STEERED * steered[index] - control[index]
        return np.clip(guess.log_odds[index] + change, LOWEST, -LOWEST)

    return SpooledList.of(job, corrected, count, share=0)


def _spread(patches: Patches, looks: NDArray, unaided: NDArray, strokes: Strokes | None) -> NDArray:
    """Log odds for a hinted frame, where segments of the soup complete what is marked."""
    assert strokes is not None
    recipes = [Recipe(looks, 0.02, 0.4), Recipe(looks, 0, 0.25), Recipe(looks[:, :4], 0.04, 0.5)]
    segments = Segments.of(patches, recipes, HANDCRAFTED.objectness)
    found = np.where(unaided > 0, _FOUND, _NOT_FOUND)
    evidence = LargeObjects(
        patches, segments, found, segments.objectness, _BEST_SEGMENTS, HANDCRAFTED
    )
    spread = obey(evidence, strokes).log_odds()
    signs = np.sign(patches.pool(strokes.signs(patches.labels.shape)))
    if (signs > 0).sum() <= 2 * (signs[unaided > 0] > 0).sum():
        # The strokes mostly confirm what was found, and motion outlines that better than the soup.
        spread = np.where(unaided > 0, 3 * spread, LOWEST)
    return (-LOWEST * np.where(signs == 0, np.tanh(spread), signs)).astype(np.float32)
