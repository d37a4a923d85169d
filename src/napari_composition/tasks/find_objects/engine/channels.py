"""An image's channels, cleaned, and the mixtures of them that might show its objects."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce

import numpy as np

from . import dirt, filters
from .compression import block_step
from .grid import OUTLIER

ALL = -1  # in place of a channel's index: the mean of those that hold more than noise
# What rounding alone can put into the detail: at the finest scale, as a share of the smallest step
# between values, and at any scale, as a share of one grey level.
ROUNDING, TERRACE = 0.1, 0.06
ARTEFACT = 0.8  # and what compression can, as a share of the step between its blocks
BLOCK_NOISE = 0.5  # the noise that such steps count as
UNUSUAL = 6.0  # how far, in standard errors, all scales together must be from a normal distribution


class Content(IntEnum):
    NOISE = 0
    TEXTURE = 1  # as smoothed noise is, but so is a small view of dense tissue
    STRUCTURE = 2


@dataclass(frozen=True)
class Channels:
    """One plane for each channel, from 0 to 1, and the mask of what was really seen."""

    planes: list[np.ndarray]
    seen: np.ndarray
    grey_levels: list[float]
    block_steps: list[float]

    def signal(self, channel: int, used: tuple[int, ...]) -> np.ndarray:
        if channel != ALL or len(used) == 1:
            return self.planes[used[0] if channel == ALL else channel]
        return np.mean([self.planes[index] for index in used], 0)

    def least_noise(self, channel: int, used: tuple[int, ...]) -> float:
        """Compression flattens most of the noise, and leaves specks that would stand out."""
        return BLOCK_NOISE * max(
            self.block_steps[at] for at in (used if channel == ALL else [channel])
        )

    def counterstain(self, channel: int, used: tuple[int, ...]) -> np.ndarray | None:
        """How the other channels differ from the one that is segmented."""
        main = used[0] if channel == ALL else channel
        others = tuple(index for index in used if index != main)
        return self.signal(ALL, others) - self.planes[main] if others else None


def cleaned(image: np.ndarray) -> Channels:
    originals = np.moveaxis(image, -1, 0)
    planes, seen = zip(*map(dirt.clean, originals), strict=True)
    # A channel may be black where another is not: only padding is black in all.
    live = [mask for plane, mask in zip(planes, seen, strict=True) if plane.any()]
    levels = [*map(_grey_level, originals)]
    steps = [
        level and level * block_step(own) for level, own in zip(levels, originals, strict=True)
    ]
    return Channels(list(planes), reduce(np.logical_or, live or seen), levels, steps)


def informative(channels: Channels) -> dict[int, Content]:
    """The channels that hold more than noise, each once, and what they hold."""
    planes = channels.planes
    return {
        index: content
        for index, plane in enumerate(planes)
        if not any(np.array_equal(plane, earlier) for earlier in planes[:index])
        and (content := _content(channels, index))
    }


def _grey_level(channel: np.ndarray) -> float:
    """One count of the camera in the plane's units, or zero for a mask or unrounded values."""
    values = filters.sample(channel).astype(float)
    if not np.isfinite(values).all() or (values % 1).any() or np.isin(values, (0, 1)).all():
        return 0
    return 1 / max(float(np.nanmax(channel)) - float(np.nanmin(channel)), 1)


def _content(channels: Channels, index: int) -> Content:
    """Whether some scale has detail that noise would not give by chance.

    Noise is Gaussian once a few pixels are averaged, and weakens with each further average.
    Objects give outliers if they are few, and keep their strength if they are many. Smoothed noise
    keeps its strength too, but it stays Gaussian at every scale.
    """
    plane, grey_level = channels.planes[index], channels.grey_levels[index]
    artefact = ARTEFACT * channels.block_steps[index]
    rounding = ROUNDING * float(np.diff(np.unique(filters.sample(plane))).min(initial=1))
    deviations, surprise = [], 0.0
    for detail, valid in _details(plane, channels.seen):
        rounding /= 2
        size, floor = np.abs(detail), max(rounding, TERRACE * grey_level, 1e-5)
        if size[valid].max() < artefact:
            deviations.append(0.0)
            continue
        deviation = max(1.48 * float(np.median(filters.sample(size[valid]))), floor)
        # Noise follows the light, so it is measured nearby too.
        nearby = 1.25 * filters.box_mean(np.minimum(size, 3 * deviation), 12)
        if (size > np.maximum(OUTLIER * np.maximum(nearby, deviation), artefact))[valid].any():
            return Content.STRUCTURE
        deviations.append(deviation)
        if deviation > max(2 * rounding, floor):
            surprise += _surprise(detail, valid)
    is_unusual = surprise > UNUSUAL**2
    if not deviations or max(deviations) == deviations[0]:
        # Small, crowded objects are strongest in the first octave too, but weaker below it.
        is_crowd = is_unusual and _finest_deviation(plane) + grey_level / 2 < deviations[0]
        return Content.STRUCTURE if is_crowd else Content.NOISE
    return Content.STRUCTURE if is_unusual else Content.TEXTURE


def _finest_deviation(plane: np.ndarray) -> float:
    return 1.48 * float(np.median(np.abs(filters.sample(_band(plane)))))


def _band(plane: np.ndarray) -> np.ndarray:
    smooth = filters.blur(plane, 0.8, planar=True)
    detail = smooth - filters.blur(smooth, 1.2, planar=True)
    # Uneven light curves too gently to survive this.
    return detail - filters.blur(detail, 1.5, planar=True)


def _details(plane: np.ndarray, seen: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The detail of each octave, and the mask of where neither border nor padding affects it.

    A volume's detail is that within its planes, since its objects may be only a few planes deep.
    """
    weight, depth = seen.astype(np.float32), [(length + 1) // 2 for length in plane.shape[:-2]]
    while max(plane.shape[-2:]) >= 16:
        sides = [max(length // 2, 1) for length in plane.shape[-2:]]
        if max(sides) <= 14 < 0.25 * max(seen.shape[-2:]):
            return  # only the border is left
        plane, weight = filters.resize(plane, depth + sides), filters.resize(weight, depth + sides)
        inner = (..., *(slice(5, -5) if length > 14 else slice(None) for length in sides))
        valid = np.zeros(plane.shape, bool)
        valid[inner] = filters.erode((weight > 0.99).view(np.uint8), 4)[inner]
        if np.count_nonzero(valid) < 30:
            return
        yield _band(plane), valid


def _surprise(detail: np.ndarray, valid: np.ndarray) -> float:
    """Jarque and Bera's statistic, for as many pixels as are independent of each other."""
    values = filters.sample(detail[valid]).astype(float)
    spread = values.std() + 1e-12
    scores = (values - values.mean()) / spread
    rates = [filters.sample(slope[valid]).std() / spread for slope in filters.gradient(detail)]
    if detail.ndim == 3:  # however alike the planes are, one of them counts
        rates[0] = max(rates[0], 1 / len(detail))
    count = min(np.count_nonzero(valid) * np.prod(rates), len(values))
    return float(count / 6 * (np.mean(scores**3) ** 2 + (np.mean(scores**4) - 3) ** 2 / 4))
