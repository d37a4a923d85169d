"""SAM 2's segments: the votes say where to ask for them, and then which of them are the object."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.hints import Strokes
from ...segmentation.proposals import sam2
from ...segmentation.proposals.blending import BlendCues, blend_cues, blended
from ...segmentation.proposals.embeddings import Embeddings
from ...segmentation.proposals.prompts import boxes_round, points_over
from ...segmentation.proposals.sam2 import GRID, Candidates
from .likelihood import FirstGuess
from .voting import ConsensusRounds, untaught

_BOXES, _POINTS = 4, 10


def propose(
    job: Job, _: None, embeddings: Embeddings | None, guess: FirstGuess | None
) -> Sequence[Candidates] | None:
    """Strokes and accepted images have no say here, so that neither runs the network again."""
    if not (embeddings and guess):
        return None
    log_odds = untaught(Job(job.seed), guess)

    def prompts(index: int) -> list[sam2.Prompt]:
        superpixels = guess.scenes[index].superpixels
        picture = superpixels.paint(log_odds[index] + guess.weights.growth, GRID)
        return boxes_round(picture, _BOXES) + points_over(picture, _POINTS)

    asked = job.map(prompts, len(log_odds), share=0)
    with embeddings.sam.loaded(job):
        work = partial(sam2.propose, embeddings.sam)
        return SpooledList.spread(job, work, embeddings.each, asked)


def cues_for(consensus: ConsensusRounds, index: int, candidates: Candidates) -> BlendCues:
    """The image's likelihood, which holds our own soup's segments, its votes and its affinities."""
    guess = consensus.guess
    paint = partial(guess.scenes[index].superpixels.paint, shape=GRID)
    poll, gains = consensus.polls[index], guess.recurrences[index].gains
    others = [4 * poll - 2, 2 * poll / (poll.max() + 0.05) - 1, np.tanh(gains / 2)]
    log_odds = consensus.rounds[-1][index] + guess.weights.growth
    return blend_cues(candidates, paint(log_odds), list(map(paint, others)))


def chosen(
    consensus: ConsensusRounds, index: int, candidates: Candidates, strokes: Strokes | None
) -> NDArray[np.float32] | None:
    """Log odds on SAM's grid, or None if it has nothing to offer."""
    if strokes:  # a candidate that they cross the wrong way would undo them
        signs, masks = strokes.signs(GRID), candidates.stored > 0
        superpixels = consensus.guess.scenes[index].superpixels
        sides = np.sign((masks * superpixels.paint(consensus.rounds[-1][index], GRID)).sum((1, 2)))
        candidates = candidates.take(~(masks & (signs * sides[:, None, None] < 0)).any((1, 2)))
    if not len(candidates):
        return None
    return blended(__package__, cues_for(consensus, index, candidates))
