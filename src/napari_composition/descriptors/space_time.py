"""Descriptors of what happens in a clip, whatever it looks like (the review's section 4).

A clip is (T, H, W, 3) bytes. Both kinds describe every `STEP`th frame, in cells of `CELL` pixels.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.job import Job
from ..core.lazy import Only
from . import self_similarity
from .colour import to_lab
from .pyramid import Pyramid
from .self_similarity import PATCH

CELL, STEP = 4, 2
LAGS, SLOWDOWNS = (-3, -2, -1, 1, 2, 3), (1, 2, 4)
AVI_LENGTH = len(LAGS) * len(SLOWDOWNS)
_ANGLES, _RADII, _RADIUS, _PATCH_FRAMES = 12, 3, 15, 3
_TIMES = (-2, -1, 0, 1, 2)
_RING_BINS = len(_TIMES) * _RADII * _ANGLES
SELF_SIMILARITY_LENGTH = _RING_BINS + 2  # and the same place, before and after
LENGTHS = {"avi": AVI_LENGTH, "self-similarity": SELF_SIMILARITY_LENGTH}
LEAST_FRAMES = {"avi": 2 * max(LAGS) * max(SLOWDOWNS) + 1, "self-similarity": 7}
_NOISE = 2.0**2  # squared grey levels
_NOISE_MARGIN, _FULL_CHANGE = 4.0, 0.1  # against the clip's median and its strongest changes
Frames = Sequence[NDArray[np.uint8]]
GAINS = {"avi": 127, "self-similarity": 60}


def describe(job: Job, clip: NDArray[np.uint8], kind: str) -> Pyramid:
    """A pyramid of one level."""
    if kind == "avi":
        return Pyramid.of([avi(job, clip) * GAINS[kind]])

    order = np.arange(SELF_SIMILARITY_LENGTH)
    order[:_RING_BINS] = order[:_RING_BINS].reshape(-1, _ANGLES)[:, ::-1].ravel()
    reach = max(_TIMES) + _PATCH_FRAMES // 2
    return Pyramid.of([_at_each_time(job, _self_similarity_bytes, clip, reach)], order)


def _self_similarity_bytes(clip: Frames, time: int) -> NDArray[np.int8]:
    return np.rint(self_similarity_at(clip, time) * GAINS["self-similarity"]).astype(np.int8)


def _at_each_time(
    job: Job, work: Callable[[Frames, int], NDArray], clip: NDArray, reach: int
) -> NDArray:
    """`work` may look `reach` frames each way."""
    frames, times = list(clip), range(0, len(clip), STEP)
    windows = [
        Only(frames, range(max(at - reach, 0), min(at + reach + 1, len(clip)))) for at in times
    ]
    return np.array(job.spread(work, windows, times))


def avi(job: Job, clip: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(times, rows, columns, 18): how each patch differs from itself at six lags and three speeds.

    Vectors have length 1 where something happens, and shrink to 0 where nothing does.
    """
    changes = changes_over_time(job, clip)
    return job.call(lambda: _normalised(changes))


def _normalised(changes: NDArray[np.float32]) -> NDArray[np.float32]:
    totals = changes.mean(3, keepdims=True)
    # Both levels scale with the contrast, which therefore drops out.
    faint = _NOISE_MARGIN * np.median(totals) + _FULL_CHANGE * np.percentile(totals, 99.5)
    shape = np.sqrt(changes / (AVI_LENGTH * totals + 1e-6))
    return shape * (totals / (totals + max(faint, _NOISE)))


def changes_over_time(job: Job, clip: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(times, rows, columns, 18): mean squared differences of 5 x 5 patches, averaged by cell."""
    reach = max(LAGS) * max(SLOWDOWNS) + max(SLOWDOWNS) // 2
    return _at_each_time(job, _changes_at, clip, reach)


def _changes_at(clip: Frames, time: int) -> NDArray[np.float32]:
    size = (clip[time].shape[1] // CELL, clip[time].shape[0] // CELL)

    def slowed(middle: int, slowdown: int) -> NDArray:
        """The frame as it would be at a lower rate. The clip's ends are held."""
        around = range(middle - slowdown // 2, middle + slowdown // 2 + 1)
        return np.array([clip[min(max(at, 0), len(clip) - 1)] for at in around]).mean(0, np.float32)

    maps = []
    for slowdown in SLOWDOWNS:
        now = slowed(time, slowdown)
        for lag in LAGS:
            squares = np.square(slowed(time + lag * slowdown, slowdown) - now)
            by_patch = cv2.blur(cv2.transform(squares, np.full((1, 3), 1 / 3)), (PATCH, PATCH))
            maps.append(cv2.resize(by_patch, size, interpolation=cv2.INTER_AREA))
    return np.maximum(np.stack(maps, 2), 0)


def self_similarity_at(clip: Frames, time: int) -> NDArray[np.float32]:
    """(rows, columns, 182): how well each 5 x 5 x 3 patch recurs in each log-log-polar bin."""

    def slab(middle: int) -> NDArray[np.float32]:
        around = (middle + np.arange(_PATCH_FRAMES) - _PATCH_FRAMES // 2).clip(0, len(clip) - 1)
        return np.dstack([to_lab(clip[at]) for at in around])

    rings = _RADII * _ANGLES
    bins = self_similarity.log_polar_bins(_RADIUS, _ANGLES, _RADII)
    with_centre = bins.copy()
    with_centre[_RADIUS - 1 : _RADIUS + 2, _RADIUS - 1 : _RADIUS + 2] = rings
    own = slab(time)
    found = [
        self_similarity.least_differences(
            own, slab(time + lag), CELL, with_centre if lag else bins, rings + 1
        )
        for lag in _TIMES
    ]
    best, now = np.array([least for least, _ in found]), _TIMES.index(0)
    centres = [side[..., rings:].min(0) for side in (best[:now], best[now + 1 :])]
    variance = np.maximum(found[now][1], _PATCH_FRAMES * self_similarity.NOISE_VARIANCE)
    return self_similarity.likeness(np.dstack([*best[..., :rings], *centres]), variance)
