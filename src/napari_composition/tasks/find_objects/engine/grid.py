"""The working grid: an image resampled so that its objects are bright and of one radius."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from . import filters
from .regions import axis_steps

RADIUS = 5.5  # of a typical object, in pixels of the grid
VOLUME_RADIUS = 3.7  # a ball of this radius has thrice the pixels of that disc already
MARGIN = 3  # pixels around the grid, so that kernels can look past an outline without a check
SMOOTHING = 0.4
MOST_NOISE = 0.035  # of the range. Where detail is everywhere, the calmest part is no noise
OUTLIER = 6.5  # deviations
TEXTURE = 2.5  # times the detail that white noise would keep at the objects' scale


@dataclass(frozen=True)
class Grid:
    """Planes of one shape, which includes the margin.

    Attributes
    ----------
    signal
        The channel that is segmented, with objects bright.
    counterstain
        The other channels, less the signal. It is zero for a grey image.
    seen
        False in the margin and on padding.
    noise
        The signal's deviation where it is calmest.
    middle, span
        The signal's median and its range.
    grain
        The deviation of the image's values within each pixel of the grid.
    """

    signal: np.ndarray
    counterstain: np.ndarray
    seen: np.ndarray
    noise: float
    middle: float
    span: float
    grain: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.signal.shape

    @property
    def steps(self) -> np.ndarray:
        return axis_steps(self.shape)

    @property
    def radius(self) -> float:
        return grid_radius(self.signal.ndim)


def grid_radius(ndim: int) -> float:
    return RADIUS if ndim == 2 else VOLUME_RADIUS


def grid_shape(shape: tuple[int, ...], spacing: np.ndarray, radius: float) -> tuple[int, ...]:
    """The shape, without the margin, at which objects of this radius have the standard one."""
    lengths = np.array(shape) * spacing * grid_radius(len(shape)) / radius
    return tuple(max(round(length), 1) for length in lengths)


def resample(
    signal: np.ndarray,
    seen: np.ndarray,
    shape: tuple[int, ...],
    least_noise: float,
    haze: float = 0,
) -> Grid:
    """A grid without counterstain or grain. `seen` has the shape at which the noise arose."""
    zoom = max(np.divide(shape, seen.shape))
    seen = filters.nearest(seen, shape)
    signal = filters.resize(signal, shape)
    if seen.any() and not seen.all():  # continue the picture, so that padding has no edge
        sure = filters.erode(seen.view(np.uint8), 1) == 0
        signal = signal[tuple(ndimage.distance_transform_edt(sure, None, False, True))]
    signal = filters.blur(signal, SMOOTHING)
    noise = _noise(signal, seen, max(zoom, 1))
    if haze:  # each plane also holds light from those around it, out of focus
        signal -= haze * filters.along(signal, 0, filters.gaussian(VOLUME_RADIUS))
    floor, middle, ceiling = np.quantile(filters.sample(signal), [0.02, 0.5, 0.998]).tolist()
    if noise > MOST_NOISE * (ceiling - floor) > 0:
        detail = np.abs(filters.box_mean(signal, 1) - filters.box_mean(signal, round(RADIUS)))
        deviation = 1.48 * float(np.median(filters.sample(detail)))
        if len(rare := signal[(detail > OUTLIER * deviation) & seen]):
            # The objects may be too few to show in that range, which is then the noise's own.
            low, high = np.quantile(rare, [0.1, 0.9]).tolist()
            floor, ceiling = min(floor, low), max(ceiling, high)
            noise = float(np.clip(MOST_NOISE * (ceiling - floor), noise / 2, noise))
        elif deviation > TEXTURE * noise / 3 ** (signal.ndim / 2):
            noise = MOST_NOISE * (ceiling - floor)
    noise = max(noise, least_noise)
    blank = np.broadcast_to(np.float32(0), np.add(shape, 2 * MARGIN))
    span = ceiling - floor + 10 * noise
    return Grid(framed(signal), blank, np.pad(seen, MARGIN), noise, middle, span, blank)


def framed(plane: np.ndarray) -> np.ndarray:
    return np.pad(plane, MARGIN, mode="edge")


def unframed(plane: np.ndarray) -> np.ndarray:
    return plane[(slice(MARGIN, -MARGIN),) * plane.ndim]


def ball_area(radius: float, ndim: int) -> float:
    return np.pi * radius**ndim * (1 if ndim == 2 else 4 / 3)


def ball_radius(area: np.ndarray, ndim: int) -> np.ndarray:
    return (area / ball_area(1, ndim)) ** (1 / ndim)


def _noise(signal: np.ndarray, seen: np.ndarray, zoom: float) -> float:
    """The calm parts' deviation, but at least a small share of the objects' contrast."""
    if not seen.any():
        return 1.0
    energy = filters.box_mean(np.square(signal - filters.blur(signal, 1.5 * zoom)), 5)
    calm, busy = np.quantile(filters.sample(energy)[filters.sample(seen)], [0.15, 0.99])
    return float(max(1.6 * np.sqrt(max(calm, 0)), 0.02 * np.sqrt(max(busy, 0)), 1e-6))
