"""The range of values that an image's 8-bit copy spans."""

import numpy as np
from numpy.typing import NDArray

Range = tuple[float, float]

_SAMPLED_PIXELS = 40_000
_CLIPPED_SHARE = 0.0005  # at each end of any image
_EXTREME_SHARE = 0.01  # the most that specks, hot pixels and captions cover
# In standard deviations of the noise.
_NOISE_SPAN = 6  # noise alone spans under 5, from its 1st to its 99th percentile
_LEAST_CHANNEL_SPAN = 40  # which leaves a channel of noise a sixth of the brightness


def plain_range(pixels: NDArray) -> Range:
    """From the least to the greatest value, but for one pixel in 2000 at each end."""
    return _clipped(_sorted_sample(pixels), pixels)


def value_range(pixels: NDArray) -> Range:
    """As `plain_range`, but a deep image's extremes may not crowd out what else it shows.

    Extremes lie further from the bulk of the values than that bulk is wide (Tukey's fences).
    """
    sample = _sorted_sample(pixels)
    low, high = _clipped(sample, pixels)
    steps = np.diff(sample)
    if sample[-1] - sample[0] < 256 * steps.min(where=steps > 0, initial=np.inf):
        return low, high  # 8 bits hold all of its values
    bottom, top = _ends(_without_marks(sample), _EXTREME_SHARE)
    if 2 * bottom - top <= low and high <= 2 * top - bottom:
        return low, high
    runs = _diagonal_runs(pixels)
    if top - bottom <= (noise_span := _NOISE_SPAN * _noise(runs, bottom, top)):
        # In an almost empty field the extremes are the objects, unless they are single pixels.
        despeckled = np.sort(np.median(runs, axis=0))
        bottom, top = _ends(_without_marks(despeckled), _CLIPPED_SHARE)
        if top - bottom <= noise_span:
            bottom, top = _ends(despeckled, _CLIPPED_SHARE)
    kept = sample[(sample >= 2 * bottom - top) & (sample <= 2 * top - bottom)]
    return (max(low, kept[0]), min(high, kept[-1])) if top > bottom else (low, high)


def channel_range(pixels: NDArray) -> Range:
    """As `value_range`, but wide enough that noise stays dark beside the other channels."""
    low, high = value_range(pixels)
    return low, max(high, low + _LEAST_CHANNEL_SPAN * _noise(_diagonal_runs(pixels), low, high))


def _step(pixels: NDArray) -> int:
    return max(1, round(np.sqrt(pixels.shape[0] * pixels.shape[1] / _SAMPLED_PIXELS)))


def _sorted_sample(pixels: NDArray) -> NDArray[np.float64]:
    step = _step(pixels)
    return np.sort(pixels[::step, ::step].astype(np.float64), axis=None)


def _ends(ordered: NDArray, share: float) -> Range:
    clipped = int(len(ordered) * share)
    return ordered[clipped], ordered[-1 - clipped]


def _without_marks(ordered: NDArray) -> NDArray:
    """Padding and burnt-in marks may be large, but have one value: the least or the greatest."""
    inner = ordered[(ordered > ordered[0]) & (ordered < ordered[-1])]
    return inner if 2 * len(inner) > len(ordered) else ordered


def _clipped(sample: NDArray, pixels: NDArray) -> Range:
    low, high = _ends(sample, _CLIPPED_SHARE)
    return (float(pixels.min()), float(pixels.max())) if low == high else (low, high)


def _diagonal_runs(pixels: NDArray) -> NDArray[np.float64]:
    """(3, N) values of neighbours, which share none of a camera's row and column patterns."""
    step, (height, width) = _step(pixels), pixels.shape[:2]
    runs = [pixels[at : at + height - 2 : step, at : at + width - 2 : step] for at in range(3)]
    return np.array(runs, np.float64).reshape(3, -1)


def _noise(runs: NDArray, low: float, high: float) -> float:
    """Its standard deviation among these values: the variogram, extended to a distance of 0."""
    first, second, third = runs[:, ((runs >= low) & (runs <= high)).all(0)]
    variance = np.sum((second - first) ** 2 - (third - first) ** 2 / 2) / max(len(first), 1)
    return float(np.sqrt(max(variance, 0)))
