"""How the noise of one channel depends on its brightness, and where it was clipped."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from ..common.threads import kernel

_BINS = 12  # of equal counts, and as many again of equal widths
_LEAST_PATCHES = 12
_FLATTEST = 0.3
_TOLERANCE = 0.12  # of a log variance: a bin that is nearer to the straight line adds nothing
_CLEAR = 2.0  # deviations from a clipped end
_KNOTS = 48
_CELLS = 4096

# For noise of deviation 1 that is clipped at 0: true values, their means, and their variances.
_TRUE = np.linspace(-2, 3, 51)
_SEEN = _TRUE * ndtr(_TRUE) + np.exp(-(_TRUE**2) / 2) / np.sqrt(2 * np.pi)
_LEFT = ndtr(_TRUE) + _TRUE * _SEEN - _SEEN**2


@dataclass(frozen=True, eq=False)
class NoiseCurve:
    """The noise's standard deviation at each of some rising values, in the image's own units."""

    values: NDArray
    deviations: NDArray
    ends: tuple[float, float]  # the least and the greatest value in the image
    median: float  # of the image
    brightest: float  # of its patches. Hot pixels may lie far beyond
    cut: tuple[float, float] = (0.0, 0.0)  # the deviation of the noise that each end has clipped

    @property
    def typical(self) -> float:
        return float(np.interp(self.median, self.values, self.deviations))

    def deviation(self, values: NDArray) -> NDArray:
        return _interpolated(values, self.values, self.deviations)

    def scaled(self, factor: float) -> "NoiseCurve":
        low, high = self.cut
        return replace(self, deviations=self.deviations * factor, cut=(low * factor, high * factor))

    def evened(self, values: NDArray) -> NDArray:
        """On a scale where the noise is 1 at every brightness, as by Anscombe's transform."""
        return _interpolated(values, self.values, self._evened)

    def restored(self, evened: NDArray) -> NDArray:
        return _interpolated(evened, self._evened, self.values)

    def unclipped(self, means: NDArray) -> NDArray:
        """Clipping pushes the mean of noisy values away from the end. This takes that back."""
        for end, sign, deviation in zip(self.ends, (1, -1), self.cut, strict=True):
            if deviation and (near := sign * (means - end) < 3 * deviation).any():
                distance = sign * (means[near] - end) / deviation
                means[near] += sign * deviation * np.interp(distance, _SEEN, _TRUE - _SEEN)
        return means

    @cached_property
    def _evened(self) -> NDArray:
        steps = 2 * np.diff(self.values) / (self.deviations[1:] + self.deviations[:-1])
        total = np.concatenate([[0], steps.cumsum()])
        return total - np.median(total)


def _interpolated(values: NDArray, knots: NDArray, heights: NDArray) -> NDArray:
    """As `np.interp`, whose search for each value's knot would take a tenth of the whole time."""
    flat = np.array(values, np.float64, order="C").reshape(-1)
    firsts = np.searchsorted(knots, np.linspace(knots[0], knots[-1], _CELLS), "right") - 1
    slopes = np.diff(heights) / np.maximum(np.diff(knots), 1e-300)
    _interpolate(flat, knots, heights, slopes, firsts.clip(0, len(slopes) - 1))
    return flat.reshape(np.shape(values))


@kernel
def _interpolate(
    values: NDArray, knots: NDArray, heights: NDArray, slopes: NDArray, firsts: NDArray
) -> None:
    low, high = knots[0], knots[-1]
    scale = (len(firsts) - 1) / (high - low)
    for i in range(len(values)):
        value = min(max(values[i], low), high)
        cell = (value - low) * scale
        at = firsts[int(cell) if cell > 0 else 0]
        while value > knots[at + 1]:
            at += 1
        values[i] = heights[at] + slopes[at] * (value - knots[at])


def fit_curve(
    means: NDArray,
    noise: NDArray,
    detail: NDArray,
    ends: tuple[float, float],
    is_clipped: tuple[bool, bool],
) -> NoiseCurve:
    """From each patch's mean, its power in the patterns that show noise, and that in the others.

    The variance is a straight line, as photons and a sensor make it, bent where the image clearly
    says so, as it does after a tone curve.
    """
    levels, variances, counts = _binned(means, noise, detail)
    errors = np.hypot(0.5 / np.sqrt(counts), 0.03)  # of their logarithms
    span, pairs = ends[1] - ends[0], zip(ends, is_clipped, strict=True)
    near = [(np.abs(levels - end) < _CLEAR * np.sqrt(variances)) & own for end, own in pairs]
    cut = [0.0, 0.0]
    if (clear := ~(near[0] | near[1])).sum() > 2:
        slope, base = _line(levels[clear] - ends[0], variances[clear], errors[clear])
        for side, (end, own) in enumerate(zip(ends, near, strict=True)):
            variance = base + slope * span * side
            # Counts that stop at zero were not clipped: there, the line has next to no noise left.
            if is_clipped[side] and variance > (2 * slope) ** 2:
                expected = base + slope * (levels[own] - ends[0])
                fits = _fits_clipping(np.abs(levels[own] - end), variances[own], expected)
                cut[side] = float(np.sqrt(variance)) * fits
    clear = ~((near[0] & bool(cut[0])) | (near[1] & bool(cut[1])))
    slope, base = _line(levels[clear] - ends[0], variances[clear], errors[clear])
    least = variances.min() / 2

    def line(values: NDArray) -> NDArray:
        return np.maximum(base + slope * (values - ends[0]), least)

    excess = np.log(variances / line(levels))
    bend = np.sign(excess) * np.maximum(np.abs(excess) - _TOLERANCE - 2 * errors, 0)
    evenly = ends[0] + span * np.array([-1, *np.linspace(0, 1, _KNOTS) ** 2, 2])
    values = np.unique([*evenly, *levels])
    within = values.clip(*ends)
    # Texture only ever adds to what is measured, so the line is bent down more readily than up.
    curve = line(within) * np.exp(np.interp(within, levels, bend.clip(max=0.4)))
    # Among few photons, a single one must not look like a great deal.
    curve = np.maximum(curve, min(3 / 8 * slope**2, variances.max()))
    median, brightest = np.quantile(means, [0.5, 1]).tolist()
    return NoiseCurve(values, np.sqrt(curve), ends, median, brightest, (cut[0], cut[1]))


def _fits_clipping(distances: NDArray, variances: NDArray, unclipped: NDArray) -> bool:
    """Whether the noise fades toward an end as it would if it were clipped there."""
    left = np.interp(distances / np.sqrt(unclipped), _SEEN, _LEFT)
    misses = np.abs(np.log(variances / (left * unclipped)))
    return not len(misses) or bool(np.median(misses) < 2 * _TOLERANCE)


def _binned(means: NDArray, noise: NDArray, detail: NDArray) -> NDArray:
    """The brightness, variance and count of the flattest patches, by brightness."""
    order = np.argsort(means)
    ranked = means[order]
    by_width = np.searchsorted(ranked, np.linspace(ranked[0], ranked[-1], _BINS + 1)[1:-1])
    starts = [0]
    for start in np.union1d(by_width, np.arange(_BINS) * len(means) // _BINS):
        if min(start - starts[-1], len(means) - start) >= 2 * _LEAST_PATCHES:
            starts.append(start)
    rows = []
    for members in np.split(order, starts[1:]):
        count = max(_LEAST_PATCHES, int(_FLATTEST * len(members)))
        flat = members[np.argsort(detail[members])[:count]]
        powers = np.minimum(noise[flat], 3 * np.median(noise[flat]))
        rows.append((means[flat].mean(), powers.mean(), len(flat)))
    return np.array(rows).T


def _line(levels: NDArray, variances: NDArray, errors: NDArray) -> tuple[float, float]:
    """The slope and the value at 0. Bins that lie far above the line are taken to be textured."""
    scale = max(np.abs(levels).max(), 1e-300)
    design = np.column_stack([levels / scale, np.ones(len(levels))])
    trust, expected = np.ones(len(levels)), variances
    for _ in range(6):
        weights = trust / (errors * expected)
        weighted = design * weights[:, None]
        slope, base = np.linalg.lstsq(weighted, variances * weights)[0]
        slope_error = np.sqrt(np.linalg.pinv(weighted.T @ weighted)[0, 0])
        if len(levels) < 3 or slope < 3 * slope_error:
            slope, base = 0.0, np.average(variances, weights=(weights / weights.max()) ** 2)
        expected = np.maximum(design @ (slope, base), variances.min() / 2)
        excess = np.log(variances / expected) / (2 * errors + _TOLERANCE)
        trust = 1 / np.sqrt(1 + np.where(excess > 0, excess, excess / 3) ** 2)
    return float(slope / scale), float(base)
