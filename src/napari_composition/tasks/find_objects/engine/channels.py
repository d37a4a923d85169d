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

    Noise is Gaussian once a few pixels are averaged, and it weakens with each further average.
    Objects give outliers if they are few, and keep their strength if they are many.
    """
    finest = np.inf
    while max(plane.shape) >= 16:
        shape = [max(length // 2, 1) for length in plane.shape]
        plane = filters.resize(plane, shape)
        seen = filters.resize(seen.astype(np.float32), shape) > 0.99
        smooth = filters.blur(plane, 0.8)
        detail = smooth - filters.blur(smooth, 1.5)
        detail -= filters.blur(detail, 2)  # uneven light curves too gently to survive this
        inner = tuple(slice(4, -4) if length > 12 else slice(None) for length in shape)
        detail = np.abs(detail[inner][filters.erode(seen.view(np.uint8), 3)[inner] > 0])
        if detail.size < 30:
            break
        deviation = 1.48 * float(np.median(filters.sample(detail)))
        if detail.max() > 7 * deviation + 1e-5 or deviation > finest + 1e-5:
            return True
        finest = deviation if np.isinf(finest) else finest
    return False
