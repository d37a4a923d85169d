"""Segment video's weights. A group is a sequence of DAVIS.

The cues of the first guess are fitted by logistic regression, and the rest by a compass search from
round numbers. The weights for hints and for each family of descriptors stay as they are.
"""

from dataclasses import asdict, replace
from unittest.mock import patch

import numpy as np
from pydantic import TypeAdapter
from scipy import sparse
from video import jaccard, sequences

import napari_composition as nc
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.segmentation import priors
from napari_composition.segmentation.cues import weighted
from napari_composition.tasks.segment_video import saliency, stages, voting
from napari_composition.tasks.segment_video.stages import MATCHES, MOTION, SALIENCY, SUPERPIXELS
from napari_composition.tasks.segment_video.task import SEGMENT_VIDEO
from napari_composition.tasks.segment_video.weights import WEIGHTS, VideoWeights

from .logit import logistic, rounded, run_stages

SETTINGS = nc.SegmentVideoSettings()
_START = {"saliency": 0.5, "distant": 0.5, "adjacent": 0.5, "at_peak": 1.0, "vote_bias": 0.0}
_STEPS = {"saliency": 0.3, "distant": 0.4, "adjacent": 0.4, "at_peak": 1.0, "vote_bias": 0.4}


def groups(data):
    found, cached = {}, (SUPERPIXELS, MOTION, stages.DESCRIPTORS, MATCHES)
    for folder, truths in sequences(data):
        inputs = SEGMENT_VIDEO.prepare({IMAGES: folder / "frames"})
        found[folder.name] = run_stages(cached, SETTINGS, inputs), truths
    return found


def score(weights, group):
    values, truths = group
    later = (SALIENCY, stages.CONSENSUS, stages.MASKS)
    chosen = TypeAdapter(VideoWeights).validate_python(weights)
    return jaccard(_run(later, chosen, values)[stages.MASKS], truths)


def fit(groups):
    cues, inside, masses = [], [], []
    for values, truths in groups:
        frames = zip(values[SUPERPIXELS].superpixels, values[MOTION], truths, strict=True)
        for superpixels, motion, truth in list(frames)[::4]:
            own = saliency.saliency_cues(motion, priors.geodesic(superpixels))
            cues.append(
                {name: cue - np.percentile(cue, 99) for name, cue in own.items()} | {"bias": 1}
            )
            inside.append(superpixels.pool(truth))
            masses.append(superpixels.areas / (truth.mean() + 0.02))
    fitted = logistic(cues, inside, masses)
    del fitted["bias"]
    weights = replace(WEIGHTS, saliency=fitted, at_peak=_START["at_peak"], off_centre=0.0)
    proxies = [_proxy(weights, *group) for group in groups]

    def quality(point):
        return np.mean([proxy(point) for proxy in proxies])

    best, highest = _START, quality(_START)
    for scale in (1, 0.5):
        for name, step in _STEPS.items():
            for sign in (1, -1):
                tried = best | {name: best[name] + sign * scale * step}
                if (reached := quality(tried)) > highest:
                    best, highest = tried, reached
                    break
    votes = {name: best[name] for name in WEIGHTS.votes}
    weights = replace(weights, votes=votes, at_peak=best["at_peak"], vote_bias=best["vote_bias"])
    return rounded(asdict(weights))


def _run(chosen, weights, values):
    with patch.object(saliency, "WEIGHTS", weights), patch.object(voting, "WEIGHTS", weights):
        return run_stages(chosen, SETTINGS, values)


def _proxy(weights, values, truths):
    """The Jaccard index before the graph cut, as a function that votes on all frames at once."""
    video, maps = values[SUPERPIXELS], _run([SALIENCY], weights, values)[SALIENCY]
    frames = list(video.superpixels)
    areas = np.concatenate([each.areas for each in frames])
    inside = np.concatenate([each.pool(at) for each, at in zip(frames, truths, strict=True)])
    distant = sparse.vstack(list(values[MATCHES]), "csr")
    adjacent = sparse.vstack([each.landing for each in values[MOTION]], "csr")
    activity, start = (
        np.repeat(maps.weights, np.diff(video.starts)),
        np.concatenate(list(maps.log_odds)),
    )

    def quality(point):
        first = log_odds = start + activity * (point["at_peak"] - weights.at_peak)
        for _ in range(SETTINGS.consensus.rounds):
            votes = saliency.as_votes(log_odds)
            cues = voting.vote_cues(distant, adjacent, votes, votes, activity + 0.02)
            log_odds = weighted(point, cues | {"saliency": first}) + point["vote_bias"]
        found = log_odds > 0
        parts = areas * [found * inside, found + inside - found * inside]
        shared, union = np.add.reduceat(parts, video.starts[:-1], 1)
        return np.mean(shared / (union + 1e-9))

    return quality
