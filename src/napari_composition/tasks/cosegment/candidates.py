"""SAM 2's segments: the votes say where to ask for them, and then which of them are the object."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.hints import Strokes
from ...segmentation.proposals import sam2
from ...segmentation.proposals.blending import Ballot, ballot, blended, shipped_weights
from ...segmentation.proposals.embeddings import Embeddings
from ...segmentation.proposals.prompts import points_over, sketches_of
from ...segmentation.proposals.sam2 import GRID, Candidates
from .likelihood import FirstGuess
from .settings import Consensus
from .voting import ConsensusRounds, untaught

_PARTS, _POINTS = 4, 12
_REACH = 6  # cells of SAM's grid


def propose(
    job: Job, _: None, embeddings: Embeddings | None, guess: FirstGuess | None, voting: Consensus
) -> Sequence[Candidates] | None:
    """Strokes and accepted images have no say here, so that neither runs the network again."""
    if not (embeddings and guess):
        return None
    log_odds = untaught(Job(job.seed), voting, guess)

    def prompts(index: int) -> list[sam2.Prompt]:
        superpixels = guess.scenes[index].superpixels
        picture = superpixels.paint(log_odds[index] + guess.weights.growth, GRID)
        return [*sketches_of(picture, _PARTS), *points_over(picture, _POINTS)]

    asked = job.map(prompts, len(log_odds), share=0)
    with embeddings.sam.loaded(job):
        work = partial(sam2.propose, embeddings.sam)
        return SpooledList.spread(job, work, embeddings.each, asked)


def ballot_for(
    consensus: ConsensusRounds, index: int, candidates: Candidates, strokes: Strokes | None = None
) -> Ballot | None:
    """The image's likelihood holds its affinities, its votes and our own soup's segments."""
    guess = consensus.guess
    log_odds = consensus.rounds[-1][index] + guess.weights.growth
    picture = guess.scenes[index].superpixels.paint(log_odds, GRID)
    if not candidates:
        return None
    votes = ballot(candidates, picture, _REACH)
    if strokes:  # the likelihood obeys them, so a candidate that they contradict must not undo it
        signs = strokes.signs(GRID).ravel()
        for says, side in ((votes.inside, 1), (votes.outside, -1)):
            says[(says[:, signs == -side] > 0.5).any(1)] *= side * votes.log_odds > 0
    return votes


def chosen(
    consensus: ConsensusRounds, index: int, candidates: Candidates, strokes: Strokes | None
) -> NDArray[np.float32] | None:
    """Log odds on SAM's grid, or None if it has nothing to offer."""
    votes = ballot_for(consensus, index, candidates, strokes)
    return blended(shipped_weights(__package__), votes) if votes else None
