"""An image's channels, cleaned, and the mixtures of them that might show its objects."""

from dataclasses import dataclass

import numpy as np

from . import dirt, filters

ALL = -1  # in place of a channel's index: the mean of those that hold more than noise


@dataclass(frozen=True)
class Channels:
    """One plane for each channel, from 0 to 1, and the mask of what was really seen."""

    planes: list[np.ndarray]
    seen: np.ndarray

    def signal(self, channel: int, used: tuple[int, ...]) -> np.ndarray:
        if channel != ALL or len(used) == 1:
            return self.planes[used[0] if channel == ALL else channel]
        return np.mean([self.planes[index] for index in used], 0)

    def counterstain(self, channel: int, used: tuple[int, ...]) -> np.ndarray | None:
        """How the other channels differ from the one that is segmented."""
        main = used[0] if channel == ALL else channel
        others = tuple(index for index in used if index != main)
        return self.signal(ALL, others) - self.planes[main] if others else None


def cleaned(image: np.ndarray) -> Channels:
    planes, seen = zip(*map(dirt.clean, np.moveaxis(image, -1, 0)), strict=True)
    # A channel may be black where another is not: only padding is black in all.
    live = [mask for plane, mask in zip(planes, seen, strict=True) if plane.any()]
    return Channels(list(planes), np.logical_or.reduce(live or seen))


def informative(channels: Channels) -> tuple[int, ...]:
    """The channels that hold more than noise, each once."""
    planes = channels.planes
    return tuple(
        index
        for index, plane in enumerate(planes)
        if not any(np.array_equal(plane, earlier) for earlier in planes[:index])
        and _has_structure(plane, channels.seen)
    )


def _has_structure(plane: np.ndarray, seen: np.ndarray) -> bool:
    """Whether some scale has detail that noise would not give by chance.

    Noise is Gaussian once a few pixels are averaged, and weakens with each further average.
    Objects give outliers if they are few, and keep their strength if they are many.
    """
    weight, finest = seen.astype(np.float32), np.inf
    while max(plane.shape) >= 16:
        shape = [max(length // 2, 1) for length in plane.shape]
        plane, weight = filters.resize(plane, shape), filters.resize(weight, shape)
        smooth = filters.blur(plane, 0.8)
        detail = smooth - filters.blur(smooth, 1.2)
        detail -= filters.blur(detail, 1.5)  # uneven light curves too gently to survive this
        inner = tuple(slice(5, -5) if length > 14 else slice(None) for length in shape)
        if max(shape) <= 14 < 0.25 * max(seen.shape):
            break  # only the border is left
        valid = filters.erode((weight > 0.99).view(np.uint8), 4)[inner] > 0
        if np.count_nonzero(valid) < 30:
            break
        size = np.abs(detail)
        deviation = 1.48 * float(np.median(filters.sample(size[inner][valid]))) + 1e-5
        # Noise follows the light, so it is measured nearby too.
        nearby = 1.25 * filters.box_mean(np.minimum(size, 3 * deviation), 12)
        scores = (detail / np.maximum(nearby, deviation))[inner][valid]
        if np.abs(scores).max() > 6.5 or deviation > finest:
            return True
        finest = deviation if np.isinf(finest) else finest
    return False
