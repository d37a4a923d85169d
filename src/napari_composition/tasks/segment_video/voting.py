"""The consensus stage: in rounds, each superpixel takes the votes of its matches."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...common.lazy import Lazy
from ...compose.consensus import vote_in_rounds
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.corrections import Corrections
from ...images.hints import Hints
from .appearance import with_appearance_model
from .features import FrameFeatures
from .frames import VideoGraph
from .levels import STARTS, Excerpt, best
from .motion import Motion
from .saliency import SaliencyMaps, as_votes, lifted
from .settings import Voting
from .teaching import teach
from .votes import LEAST_WEIGHT, counted
from .weights import WEIGHTS

Rounds = list[Sequence[NDArray[np.float32]]]  # log odds by round, frame and superpixel


def vote(
    job: Job,
    settings: Voting,
    video: VideoGraph,
    motion: SpooledList[Motion],
    saliency: SaliencyMaps,
    features: FrameFeatures,
    matches: SpooledList[sparse.csr_array],
    hints: Hints,
    accepted: Corrections,
) -> Rounds:
    """What the user teaches is one more round. Further votes would carry it beyond any limit."""
    # The settings are named after the votes that they scale.
    strengths = {name: getattr(settings, name, 1) * at for name, at in WEIGHTS.votes.items()}
    weights = np.repeat(saliency.weights + LEAST_WEIGHT, np.diff(video.starts)).astype(np.float32)
    guesses: Sequence[NDArray] = saliency.guesses
    if settings.rounds and (strength := settings.distant * features.weights.appearance):
        guesses = with_appearance_model(job, saliency, features, strength)

    def best_start() -> tuple[int, float]:
        excerpt = Excerpt.of(video, motion, matches, guesses, saliency.weights)
        outcomes = excerpt.outcomes(job, strengths, settings.rounds)
        return STARTS[best(excerpt.merits(outcomes), WEIGHTS.merits)]

    way, lift = job.call(best_start) if settings.rounds and saliency.cue == "motion" else (0, 0.0)
    first = Lazy(lambda at: lifted(guesses[at][way], saliency.weights[at], lift), len(video))

    def count(votes: NDArray, index: int) -> NDArray:
        voters, own = (matches[index], motion[index].landing), votes[video.span(index)]
        return counted(strengths, first[index], *voters, own, votes, weights)

    rounds = vote_in_rounds(job, first, video.starts, as_votes, count, settings.rounds)
    if any(hints) or any(accepted):
        rounds.append(teach(job, video, motion, features, rounds[-1], hints, accepted))
    return rounds


def agree(
    job: Job,
    settings: None,
    video: VideoGraph,
    motion: SpooledList[Motion],
    saliency: SaliencyMaps,
    matches: SpooledList[sparse.csr_array],
    rounds: Rounds,
) -> NDArray[np.float64]:
    """For each frame, the mean Jaccard index of its consensus with each kind of vote alone."""
    found = np.concatenate([odds > 0 for odds in rounds[-1]], dtype=np.float32)

    def work(index: int) -> float:
        own, landing = found[video.span(index)], motion[index].landing
        adjacent = landing @ found / (landing.sum(1) + 1e-6)
        votes = np.array([adjacent, matches[index] @ found, as_votes(saliency.log_odds[index])])
        shared, union = (side(votes, own).sum(1) + 1 for side in (np.minimum, np.maximum))
        return float(np.mean(shared / union))

    return np.array(job.map(work, len(video)))
