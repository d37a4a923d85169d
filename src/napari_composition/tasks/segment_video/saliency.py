"""The saliency stage: a crude first guess, from each frame's motion or else its colours."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...common.lazy import Lazy
from ...compose.codebook import nearest
from ...descriptors.dense import CELL
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...segmentation import priors
from ...segmentation.superpixels import Superpixels
from .frames import VideoGraph
from .motion import Motion
from .settings import Saliency

LOWEST = -5.0  # in log odds
_AT_REST, _AT_PEAK = -2.0, 2.0
_INVERSE_TEMPERATURE = 2.0
_NEAR = np.ones((11, 11), np.uint8)  # in cells
_CLEAR = 7.0  # a peak this far over the background is an object, however fast others move
_FAINT_RANGE = 4.0
_LEAST_ACTIVITY = 0.7
_MOST_PARALLAX = 1.2  # in logs: an object that runs against the pan looks like parallax too
# Two ways to weigh speed, parallax, enclosure by motion, warp gain, enclosure by colour, and place.
# The second is for an object that looks like its surroundings, among things at other depths.
_MIXES = np.array([[1, 0, 1, 1, 1.5, 1], [0.8, 2, 1.3, 0.4, 0, 1.5]])
_AMPLE_CONTRAST = 25  # in Lab: more makes an object no likelier
_CONTRASTS = (6, 12)  # in Lab, from a texture to an object that stands out


@dataclass(frozen=True)
class SaliencyMaps:
    guesses: SpooledList[NDArray[np.float32]]  # log odds by frame, guess and superpixel
    weights: NDArray[np.float32]  # by frame, 0 to 1: frames where nothing moves do not vote
    cue: str

    @property
    def log_odds(self) -> Sequence[NDArray[np.float32]]:
        """The guess that suits most videos."""
        return Lazy(lambda index: self.guesses[index][0], len(self.guesses))


def as_votes(log_odds: NDArray) -> NDArray[np.float32]:
    return expit(_INVERSE_TEMPERATURE * log_odds).astype(np.float32)


def guess(
    job: Job, settings: Saliency, video: VideoGraph, motion: SpooledList[Motion]
) -> SaliencyMaps:
    count, cue = len(video), settings.cue
    weights = np.array(job.map(lambda at: motion[at].activity, count, share=0.1), np.float32)
    if cue == "auto":
        cue = "motion" if weights.max() >= _LEAST_ACTIVITY else "appearance"
    clear = _CLEAR - _FAINT_RANGE * settings.faint

    def work(index: int) -> NDArray[np.float32]:
        superpixels = video.superpixels[index]
        barrier = priors.geodesic(superpixels)
        contrast = np.minimum(barrier / np.clip(barrier.max(), 1e-6, _AMPLE_CONTRAST), 1)
        enclosure = np.log(np.sqrt(contrast) + 0.2)
        central = -(priors.radius(superpixels) ** 2) / 2
        if cue == "motion":
            scores = _MIXES @ [*_motion_cues(motion[index]), enclosure, central]
        else:
            scores = [6 * enclosure + central]
            weights[index] = np.interp(_novelty(superpixels, barrier), _CONTRASTS, (0, 1))
        under = np.array([_under_peak(superpixels, each, clear) for each in scores])
        odds = np.maximum(under + _AT_PEAK, 2 * LOWEST)
        return (_AT_REST + weights[index] * (odds - _AT_REST)).astype(np.float32)

    return SaliencyMaps(SpooledList.of(job, work, count, share=0.9), weights, cue)


def lifted(log_odds: NDArray, activity: NDArray, lift: NDArray | float) -> NDArray[np.float32]:
    """A bolder or a fainter guess, as far as anything moves."""
    return np.maximum(log_odds + activity * lift, LOWEST, dtype=np.float32)


def _motion_cues(motion: Motion) -> list[NDArray]:
    """They are logarithms, so that each cue can veto the others."""
    jitter = _jitter(motion)
    speed, beyond = np.log(np.array([motion.speed, motion.beyond_parallax]) + 0.1 + jitter)
    enclosure = np.log(motion.enclosure + 0.1 * motion.enclosure.max() + 0.05 + jitter)
    return [speed, np.maximum(beyond - speed, -_MOST_PARALLAX), enclosure, gain_cue(motion)]


def gain_cue(motion: Motion) -> NDArray[np.float32]:
    gain = motion.warp_gain - 2 * np.percentile(motion.warp_gain, 30)
    return np.log(np.maximum(gain, 0) + 0.05)


def _jitter(motion: Motion) -> float:
    """In a flat, noisy background the flow is random. Motion below that level tells nothing."""
    return 1.5 * float(np.median(motion.speed))


def _novelty(superpixels: Superpixels, barrier: NDArray) -> float:
    """How far the colours of the best-enclosed part are from all those along the frame's edge."""
    smoothing = superpixels.diffusion()
    colours = smoothing @ (smoothing @ superpixels.colours)
    inner, rim = colours[barrier >= 0.6 * barrier.max()], colours[superpixels.frame.any(1)]
    return float(np.median(np.sqrt(nearest(inner, rim)[1])))


def _under_peak(superpixels: Superpixels, scores: NDArray, clear: float) -> NDArray:
    """Scores less that of the nearest peak, or of the frame's highest if that one is not clear."""
    smooth = (superpixels.diffusion() @ scores).astype(np.float32)
    cells = smooth.take(superpixels.labels[CELL // 2 :: CELL, CELL // 2 :: CELL])
    rows, columns = (superpixels.centres[:, 1:] * cells.shape).astype(np.intp).T
    lowest_peak = min(smooth.max(), np.percentile(cells, 60) + clear)
    return scores - np.maximum(cv2.dilate(cells, _NEAR)[rows, columns], lowest_peak)
