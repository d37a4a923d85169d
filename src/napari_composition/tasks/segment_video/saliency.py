"""The saliency stage: a crude first guess, from each frame's motion or else its looks."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...compose.codebook import nearest
from ...descriptors.dense import CELL
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...segmentation import priors
from ...segmentation.superpixels import Patches
from .footage import Footage
from .motion import Motion
from .settings import Saliency

LOWEST = -5.0  # in log odds
_AT_THE_PEAK, _AT_REST = 2.0, -2.0
_OFF_CENTRE = 0.3
_NEAR = np.ones((11, 11), np.uint8)  # in cells
_CLEAR = 7.0  # a peak this far over the background is an object, however lively others are
_FAINT_RANGE = 4.0
_LEAST_ACTIVITY = 0.7
_AMPLE_CONTRAST = 25  # in Lab: more makes an object no likelier
_CONTRASTS = (6, 12)  # in Lab, from a texture to an object that stands out


@dataclass(frozen=True)
class Guess:
    log_odds: SpooledList[NDArray[np.float32]]
    weights: NDArray[np.float32]  # by frame, 0 to 1: frames where nothing moves have no opinion
    cue: str


def guess(job: Job, settings: Saliency, footage: Footage, motion: SpooledList[Motion]) -> Guess:
    count, cue = len(footage), settings.cue
    weights = np.array(job.map(lambda at: motion[at].activity, count, share=0.1), np.float32)
    if cue == "auto":
        cue = "motion" if weights.max() >= _LEAST_ACTIVITY else "appearance"
    clear = _CLEAR - _FAINT_RANGE * settings.faint

    def work(index: int) -> NDArray[np.float32]:
        patches = footage.patches[index]
        barrier = priors.geodesic(patches, np.flatnonzero(patches.frame.any(1)))
        enclosed = np.log(
            np.sqrt(np.minimum(barrier / np.clip(barrier.max(), 1e-6, _AMPLE_CONTRAST), 1)) + 0.2
        )
        if cue == "motion":
            scores = _liveliness(motion[index]) + 1.5 * enclosed
        else:
            scores = 6 * enclosed
            weights[index] = np.interp(_novelty(patches, barrier), _CONTRASTS, (0, 1))
        odds = _under_peak(patches, scores, clear) - _OFF_CENTRE * priors.radius(patches) ** 2
        odds = np.maximum(odds + _AT_THE_PEAK, LOWEST)
        return (_AT_REST + weights[index] * (odds - _AT_REST)).astype(np.float32)

    return Guess(SpooledList.of(job, work, count, share=0.9), weights, cue)


def _liveliness(motion: Motion) -> NDArray:
    """The logarithm of a product, so that each cue can veto the others."""
    # In a flat, noisy background the flow is random. Motion below that level tells nothing.
    jitter = 1.5 * np.median(motion.speed)
    speed = motion.speed + 0.1 + jitter
    enclosure = motion.enclosure + 0.1 * motion.enclosure.max() + 0.05 + jitter
    proof = np.maximum(motion.proof - 2 * np.percentile(motion.proof, 30), 0) + 0.05
    return np.log(speed) + 0.5 * np.log(enclosure) + 0.75 * np.log(proof)


def _novelty(patches: Patches, barrier: NDArray) -> float:
    """How far the colours of the best-enclosed part are from all those along the frame's edge."""
    smoothing = patches.diffusion()
    colours = smoothing @ (smoothing @ patches.colours)
    inner, rim = colours[barrier >= 0.6 * barrier.max()], colours[patches.frame.any(1)]
    return float(np.median(np.sqrt(nearest(inner, rim)[1])))


def _under_peak(patches: Patches, scores: NDArray, clear: float) -> NDArray:
    """Scores less that of the nearest peak, or of the frame's highest if that one is not clear."""
    smooth = (patches.diffusion() @ scores).astype(np.float32)
    cells = smooth.take(patches.labels[CELL // 2 :: CELL, CELL // 2 :: CELL])
    rows, columns = (patches.centres[:, 1:] * cells.shape).astype(np.intp).T
    lowest_peak = min(smooth.max(), np.percentile(cells, 60) + clear)
    return scores - np.maximum(cv2.dilate(cells, _NEAR)[rows, columns], lowest_peak)
