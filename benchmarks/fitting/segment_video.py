"""The four weights of Segment video's votes. A group is a sequence of DAVIS.

They come from a compass search that starts from round numbers. It also sees the harder forms of its
own sequences, which are not scored. The weights for hints and for descriptors stay as they are.
"""

from dataclasses import asdict, replace
from functools import cache
from unittest.mock import patch

import numpy as np
from video import harder_forms, jaccard, sequences

import napari_composition as nc
from napari_composition.execution.job import Job
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.tasks.segment_video import stages, voting
from napari_composition.tasks.segment_video.levels import Excerpt
from napari_composition.tasks.segment_video.stages import MATCHES, MOTION, SALIENCY, SUPERPIXELS
from napari_composition.tasks.segment_video.task import SEGMENT_VIDEO
from napari_composition.tasks.segment_video.weights import WEIGHTS

from .logit import run_stages

SETTINGS = nc.SegmentVideoSettings()
_START = {"saliency": 0.5, "distant": 0.5, "adjacent": 0.5, "bias": 0.0}
_STEPS = (0.3, 0.15)


def groups(data):
    def prepared(frames):
        cached = (SUPERPIXELS, MOTION, SALIENCY, stages.DESCRIPTORS, MATCHES)
        return run_stages(cached, SETTINGS, SEGMENT_VIDEO.prepare({IMAGES: frames}))

    found = {}
    for folder, truths in sequences(data):
        values = prepared(folder / "frames")
        harder = [_proxy(prepared(frames), own) for _, frames, own in harder_forms(folder, truths)]
        found[folder.name] = values, truths, [_proxy(values, truths), *harder]
    return found


def score(weights, group):
    values, truths, _ = group
    with patch.object(voting, "WEIGHTS", replace(WEIGHTS, votes=weights["votes"])):
        masks = run_stages((stages.CONSENSUS, stages.MASKS), SETTINGS, values)[stages.MASKS]
    return jaccard(masks, truths)


def fit(groups):
    def quality(point):
        return np.mean([proxy(**point) for _, _, proxies in groups for proxy in proxies])

    best = _START
    for step in _STEPS:
        for name in _START:
            for change in (step, -step):
                while True:
                    tried = best | {name: round(max(best[name] + change, 0.0), 2)}
                    if quality(tried) <= quality(best):
                        break
                    best = tried
    return asdict(replace(WEIGHTS, votes=best))


def _proxy(values, truths):
    """The Jaccard index before the graph cut. A sequence is short enough to be one excerpt."""
    video, maps = values[SUPERPIXELS], values[SALIENCY]
    needs = (values[stage] for stage in (MOTION, stages.DESCRIPTORS, MATCHES))
    excerpt = Excerpt.of(video, *needs, maps.log_odds, maps.weights)
    pairs = zip(video.superpixels, truths, strict=True)
    inside = np.concatenate([superpixels.pool(truth) for superpixels, truth in pairs])

    @cache
    def quality(**strengths):
        found = excerpt.best(Job(), strengths, SETTINGS.consensus.rounds)[1] > 0
        parts = excerpt.areas * [found * inside, found + inside - found * inside]
        shared, union = np.add.reduceat(parts, video.starts[:-1], 1)
        return np.mean(shared / (union + 1e-9))

    return quality
