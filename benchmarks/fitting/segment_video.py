"""The weights of Segment video's votes, and of the merits that choose among its starts.

A group is a sequence of DAVIS. The fit also sees the harder forms of its own sequences, which are
not scored. The merits are fitted to the outcomes of all points of a small grid of vote weights, so
that they do not hang on one, and then the best point is taken. The weights for hints and for
descriptors stay as they are.
"""

from dataclasses import asdict, replace
from itertools import product
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from video import harder_forms, jaccard, sequences

import napari_composition as nc
from napari_composition.execution.job import Job
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.tasks.segment_video import stages, voting
from napari_composition.tasks.segment_video.levels import Excerpt, best
from napari_composition.tasks.segment_video.stages import MATCHES, MOTION, SALIENCY, SUPERPIXELS
from napari_composition.tasks.segment_video.task import SEGMENT_VIDEO
from napari_composition.tasks.segment_video.weights import WEIGHTS

from .logit import run_stages

SETTINGS = nc.SegmentVideoSettings()
_GRID = [
    {"saliency": saliency, "distant": distant, "adjacent": 0.35, "bias": bias}
    for saliency, distant, bias in product((0.2, 0.35), (0.5, 0.7), (0.15, 0.3))
]
_REAL = 3  # the weight of a sequence, beside 1 for a harder form of it
_TOLERANCE = 0.03  # outcomes whose Jaccard index is this near to the best are nearly as right
_RIDGE = 0.04


def groups(data):
    def prepared(frames):
        cached = (SUPERPIXELS, MOTION, SALIENCY, stages.DESCRIPTORS, MATCHES)
        return run_stages(cached, SETTINGS, SEGMENT_VIDEO.prepare({IMAGES: frames}))

    found = {}
    for folder, truths in sequences(data):
        values = prepared(folder / "frames")
        harder = [_trials(prepared(frames), own) for _, frames, own in harder_forms(folder, truths)]
        found[folder.name] = values, truths, [_trials(values, truths), *harder]
    return found


def score(weights, group):
    values, truths, _ = group
    with patch.object(
        voting, "WEIGHTS", replace(WEIGHTS, votes=weights["votes"], merits=weights["merits"])
    ):
        masks = run_stages((stages.CONSENSUS, stages.MASKS), SETTINGS, values)[stages.MASKS]
    return jaccard(masks, truths)


def fit(groups):
    videos = [trials for _, _, own in groups for trials in own]
    masses = np.array([1 if at else _REAL for _, _, own in groups for at in range(len(own))])
    scores = np.array([[each for _, each in trials] for trials in videos])
    merits = np.array([[list(each.values()) for each, _ in trials] for trials in videos])

    def loss(weights):
        surprise = softmax(scores / _TOLERANCE, 2) * -log_softmax(weights @ merits, 2)
        return masses @ surprise.sum(2).mean(1) + _RIDGE * weights @ weights

    found = minimize(loss, np.zeros(len(WEIGHTS.merits))).x.round(1).tolist()
    weights = dict(zip(videos[0][0][0], found, strict=True))
    chosen = [[each[best(own, weights)] for own, each in trials] for trials in videos]
    return asdict(replace(WEIGHTS, votes=_GRID[np.argmax(masses @ chosen)], merits=weights))


def _trials(values, truths):
    """For each point of the grid, the outcomes' merits and their Jaccard indices before the cut."""
    video, maps = values[SUPERPIXELS], values[SALIENCY]
    # A sequence is short enough to be one excerpt.
    excerpt = Excerpt.of(video, values[MOTION], values[MATCHES], maps.guesses, maps.weights)
    pairs = zip(video.superpixels, truths, strict=True)
    inside = np.concatenate([superpixels.pool(truth) for superpixels, truth in pairs])

    def trial(strengths):
        found = excerpt.outcomes(Job(), strengths, SETTINGS.consensus.rounds)
        parts = excerpt.areas * [found * inside, found + inside - found * inside]
        shared, union = np.add.reduceat(parts, video.starts[:-1], 2)
        return excerpt.merits(found), np.mean(shared / (union + 1e-9), 1)

    return list(map(trial, _GRID))
