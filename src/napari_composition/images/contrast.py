"""The range of values that an image's 8-bit copy spans."""

import cv2
import numpy as np
from numpy.typing import NDArray

Range = tuple[float, float]

_SAMPLED_PIXELS = 40_000
_CLIPPED_SHARE = 0.0005  # at each end of any image
_EXTREME_SHARE = 0.01  # the most that specks, hot pixels and captions cover
_THICKEST_FLAW = 0.05  # of the image's side
_DIM = 0.2  # the most that the median of a dim image is, against its extremes
# In standard deviations of the noise.
_NOISE_SPAN = 6  # noise alone spans under 5, from its 1st to its 99th percentile
_LEAST_CHANNEL_SPAN = 40  # which leaves a channel of noise a sixth of the brightness


def plain_range(pixels: NDArray) -> Range:
    """From the least to the greatest value, but for one pixel in 2000 at each end."""
    return _clipped(_sorted_sample(pixels), pixels)


def value_range(pixels: NDArray) -> Range:
    """As `plain_range`, but an image's extremes may not crowd out what else it shows.

    Extremes lie further from the bulk of the values than that bulk is wide (Tukey's fences).
    Where 8 bits hold all values, as in a photograph, they must also look like flaws.
    """
    sample = _sorted_sample(pixels)
    low, high = _clipped(sample, pixels)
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
    if top == bottom:
        return low, high
    kept = sample[(sample >= 2 * bottom - top) & (sample <= 2 * top - bottom)]
    bottom, top = max(low, kept[0]), min(high, kept[-1])
    steps = np.diff(sample)
    if sample[-1] - sample[0] >= 256 * steps.min(where=steps > 0, initial=np.inf):
        return bottom, top
    grid = np.atleast_3d(_sampled(pixels))
    is_dim = sample[len(sample) // 2] < _DIM * high
    return (
        bottom if _are_flaws(-grid.min(2), -bottom, may_be_specks=False) else low,
        top if _are_flaws(grid.max(2), top, may_be_specks=is_dim) else high,
    )


def channel_range(pixels: NDArray) -> Range:
    """As `value_range`, but wide enough that noise stays dark beside the other channels."""
    low, high = value_range(pixels)
    return low, max(high, low + _LEAST_CHANNEL_SPAN * _noise(_diagonal_runs(pixels), low, high))


def _step(pixels: NDArray) -> int:
    return max(1, round(np.sqrt(pixels.shape[0] * pixels.shape[1] / _SAMPLED_PIXELS)))


def _sampled(pixels: NDArray) -> NDArray[np.float64]:
    step = _step(pixels)
    return pixels[::step, ::step].astype(np.float64)


def _sorted_sample(pixels: NDArray) -> NDArray[np.float64]:
    if pixels.dtype != np.uint8:
        return np.sort(_sampled(pixels), axis=None)
    step = _step(pixels)  # to count bytes is far quicker than to sort them
    bytes_ = np.ascontiguousarray(pixels[::step, ::step]).reshape(-1, 1)
    counts = cv2.calcHist([bytes_.T], [0], None, [256], [0, 256])
    return np.arange(256.0).repeat(counts.ravel().astype(int))


def _are_flaws(plane: NDArray, limit: float, *, may_be_specks: bool) -> bool:
    """Whether what exceeds the limit is hot pixels and burnt-in marks, and no moon or bird."""
    beyond = (plane > limit).view(np.uint8)
    side = max(2, round(_THICKEST_FLAW * np.sqrt(plane.size)))
    if cv2.erode(beyond, np.ones((side, side), np.uint8), borderValue=[0]).any():
        return False
    is_lone = cv2.boxFilter(beyond, -1, (3, 3), normalize=False) == 1
    is_flaw = beyond & (is_lone | (plane == plane.max()))
    return bool(may_be_specks or 2 * is_flaw.sum() > beyond.sum())


def _ends(ordered: NDArray, share: float) -> Range:
    clipped = int(len(ordered) * share)
    return ordered[clipped], ordered[-1 - clipped]


def _without_marks(ordered: NDArray) -> NDArray:
    """Padding and burnt-in marks may be large, but have one value: the least or the greatest."""
    count = len(ordered)
    below, above = ordered.searchsorted(ordered[-1]), ordered.searchsorted(ordered[0], "right")
    for part in (slice(below), slice(above, None)):
        if 2 * len(inner := ordered[part]) > count:
            ordered = inner
    return ordered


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
