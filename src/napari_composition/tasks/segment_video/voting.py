"""The consensus stage: in rounds, each superpixel takes the votes of its matches."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...compose.consensus import vote_in_rounds
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.corrections import Corrections
from ...images.hints import Hints
from ...segmentation.cues import NamedCues, weighted
from .appearance import with_appearance_model
from .features import FrameFeatures
from .frames import VideoGraph
from .motion import Motion
from .saliency import SaliencyMaps, as_votes
from .settings import Voting
from .teaching import teach
from .weights import WEIGHTS

_LEAST_WEIGHT = 0.02  # of a frame's votes, where one with motion has 1
_CLIP = 0.05  # keeps a unanimous vote from being infinitely sure
_OWN_WEIGHT = 0.05  # decides for a superpixel that the flow does not follow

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
    cue_weights = {name: getattr(settings, name) * at for name, at in WEIGHTS.votes.items()}
    weights = np.repeat(saliency.weights + _LEAST_WEIGHT, np.diff(video.starts)).astype(np.float32)
    first: Sequence[NDArray] = saliency.log_odds
    if settings.rounds and (strength := settings.distant * features.weights.appearance):
        first = with_appearance_model(job, saliency, features, strength)

    def count(votes: NDArray, index: int) -> NDArray:
        own = votes[video.span(index)]
        cues = vote_cues(matches[index], motion[index].landing, own, votes, weights)
        return weighted(cue_weights, cues | {"saliency": first[index]}) + WEIGHTS.vote_bias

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


def vote_cues(
    distant: sparse.csr_array,
    adjacent: sparse.csr_array,
    own: NDArray,
    votes: NDArray,
    weights: NDArray,
) -> NamedCues:
    """The log odds of the mean vote of each kind. `votes` and `weights` span the whole video."""

    def log_odds(voters: sparse.csr_array, own_weight: float) -> NDArray:
        entries = voters.data * weights.take(voters.indices), voters.indices, voters.indptr
        matrix = sparse.csr_array(entries, voters.shape)
        mean = (matrix @ votes + own_weight * own) / (matrix.sum(1) + own_weight)
        return np.log((mean + _CLIP) / (1 - mean + _CLIP))

    return {"distant": log_odds(distant, 1e-4), "adjacent": log_odds(adjacent, _OWN_WEIGHT)}
