"""Descriptors of what happens in a clip, whatever it looks like (the review's section 4).

A clip is (T, H, W, 3) bytes. Both kinds describe every `STEP`th frame, in cells of `CELL` pixels.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..common.threads import inlined, kernel
from ..execution.job import Job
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
VECTOR_LENGTHS = {"avi": AVI_LENGTH, "self-similarity": SELF_SIMILARITY_LENGTH}
LEAST_FRAMES = {"avi": 2 * max(LAGS) * max(SLOWDOWNS) + 1, "self-similarity": 7}
_NOISE = 2.0**2  # squared grey levels
_NOISE_MARGIN, _FULL_CHANGE = 4.0, 0.1  # against the clip's median and its strongest changes
_TAPS = np.convolve(np.ones(CELL), np.ones(PATCH))  # how many of a cell's patches hold a pixel
_BLOCK_FRAMES = 8 * STEP
GAINS = {"avi": 127, "self-similarity": 60}


def describe(job: Job, clip: NDArray[np.uint8], kind: str) -> Pyramid:
    """A pyramid of one level."""
    if kind == "avi":
        return Pyramid.of([avi(job, clip) * GAINS[kind]])

    order = np.arange(SELF_SIMILARITY_LENGTH)
    order[:_RING_BINS] = order[:_RING_BINS].reshape(-1, _ANGLES)[:, ::-1].ravel()
    reach = max(_TIMES) + _PATCH_FRAMES // 2
    return Pyramid.of([_at_each_time(job, _self_similarity_bytes, clip, reach)], order)


def _self_similarity_bytes(clip: NDArray[np.uint8], time: int) -> NDArray[np.int8]:
    return np.rint(self_similarity_at(clip, time) * GAINS["self-similarity"]).astype(np.int8)


def _at_each_time(
    job: Job, work: Callable[[NDArray, int], NDArray], clip: NDArray, reach: int
) -> NDArray:
    """`work` may look `reach` frames each way."""
    starts, windows, times = range(0, len(clip), _BLOCK_FRAMES), [], []
    for start in starts:
        first, stop = max(start - reach, 0), min(start + _BLOCK_FRAMES, len(clip))
        windows.append(clip[first : stop + reach])
        times.append(range(start - first, stop - first, STEP))
    return np.concatenate(job.spread(partial(_in_block, job, work), windows, times))


def _in_block(
    job: Job, work: Callable[[NDArray, int], NDArray], window: NDArray, times: range
) -> NDArray:
    return np.array(job.map(lambda number: work(window, times[number]), len(times)))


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


def _changes_at(clip: NDArray[np.uint8], time: int) -> NDArray[np.float32]:
    changes = np.zeros((clip.shape[1] // CELL, clip.shape[2] // CELL, AVI_LENGTH), np.float32)
    frames = np.ascontiguousarray(clip).reshape(len(clip), -1)
    _add_changes(frames, clip.shape[2], time, changes)
    return changes


@kernel
def _add_changes(frames: NDArray, width: int, time: int, changes: NDArray) -> None:
    """`frames` holds each frame's RGB bytes in one row."""
    size = frames.shape[1]
    now, then, column_sums = (
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(3 * width, np.float32),
    )
    for speed in range(len(SLOWDOWNS)):
        slowdown = SLOWDOWNS[speed]
        count = _slow_down(frames, time, slowdown, now)
        scale = 1 / (3 * (count * CELL * PATCH) ** 2)
        for number in range(len(LAGS)):
            _slow_down(frames, time + LAGS[number] * slowdown, slowdown, then)
            for row in range(changes.shape[0]):
                column_sums[:] = 0
                for tap in range(len(_TAPS)):
                    start = (
                        3 * width * _mirrored(row * CELL + tap - PATCH // 2, size // (3 * width))
                    )
                    one, other, weight = now[start:], then[start:], np.float32(_TAPS[tap])
                    for at in range(3 * width):
                        column_sums[at] += weight * np.float32(np.int32(one[at] - other[at])) ** 2
                for column in range(changes.shape[1]):
                    total = 0.0
                    for tap in range(len(_TAPS)):
                        at = 3 * _mirrored(column * CELL + tap - PATCH // 2, width)
                        total += _TAPS[tap] * (
                            column_sums[at] + column_sums[at + 1] + column_sums[at + 2]
                        )
                    changes[row, column, speed * len(LAGS) + number] = scale * total


@kernel
def _slow_down(frames: NDArray, middle: int, slowdown: int, total: NDArray) -> int:
    """Adds up the frames that blend into one at a lower rate. The clip's ends are held."""
    total[:] = 0
    for time in range(middle - slowdown // 2, middle + slowdown // 2 + 1):
        frame = frames[min(max(time, 0), len(frames) - 1)]
        for at in range(len(total)):
            total[at] += frame[at]
    return slowdown // 2 * 2 + 1


@inlined
def _mirrored(place: int, size: int) -> int:
    return min(abs(place), 2 * size - 2 - place)


def self_similarity_at(clip: NDArray[np.uint8], time: int) -> NDArray[np.float32]:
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
