"""Carries the user's strokes to every frame, through its matches in the nearest hinted frames."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...compose.codebook import nearest
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.hints import Hints, Strokes
from ...segmentation.cues import weighted
from ...segmentation.evidence import SoupEvidence
from ...segmentation.hierarchy import MergeRule
from ...segmentation.hints import HintedImage, with_strokes
from ...segmentation.soup import Segments
from ...segmentation.superpixels import Superpixels
from .features import FrameFeatures
from .frames import VideoGraph
from .saliency import LOWEST
from .weights import WEIGHTS

_EXAMPLES = 2
_FOUND, _NOT_FOUND = 4.0, -2.0  # in log odds
_TOLERANCE = 0.1  # the squared distance of features at which a match is no longer certain


def spread_hints(
    job: Job, video: VideoGraph, features: FrameFeatures, unaided: Sequence[NDArray], hints: Hints
) -> SpooledList[NDArray[np.float32]]:
    """The log odds that were found without the strokes, with what those change in every frame."""
    examples = {}
    for index, strokes in enumerate(hints):
        job.check()
        if strokes:
            examples[index] = _learn(
                video.superpixels[index], features[index], unaided[index], strokes
            )

    def work(index: int) -> NDArray[np.float32]:
        if index in examples:
            return -LOWEST * examples[index].labels
        cues = []
        for other in sorted(examples, key=lambda at: abs(at - index))[:_EXAMPLES]:
            matches, errors = nearest(features[index], features[other].astype(np.float32))
            cues.append(examples[other].transfer(matches, np.exp(-errors / _TOLERANCE)))
        return np.clip(unaided[index] + np.mean(cues, 0), LOWEST, -LOWEST)

    return SpooledList.of(job, work, len(video), share=0.3)


def _learn(
    superpixels: Superpixels, features: NDArray, unaided: NDArray, strokes: Strokes
) -> HintedImage:
    """Segments of a small soup complete what is marked on one frame."""
    rules = [
        MergeRule(features, 0.02, 0.4),
        MergeRule(features, 0, 0.25),
        MergeRule(features[:, :4], 0.04, 0.5),
    ]
    segments = Segments.of(superpixels, rules)
    found = np.where(unaided > 0, _FOUND, _NOT_FOUND)
    scores = weighted(WEIGHTS.objectness, segments.cues)
    evidence = SoupEvidence(superpixels, segments, found, scores, WEIGHTS.blend)
    log_odds = with_strokes(evidence, strokes).log_odds()
    marked = superpixels.pool(strokes.signs(superpixels.labels.shape)) > 0
    if marked.sum() <= 2 * marked[unaided > 0].sum():
        # The strokes mostly confirm what was found, and motion outlines that better than the soup.
        log_odds = np.minimum(log_odds, unaided)
    return HintedImage.of(superpixels, strokes, unaided, log_odds.astype(np.float32))
