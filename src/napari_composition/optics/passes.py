"""The passes that take a band from its noisy values to an estimate, each guided by the last."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .group_filters import LIKES
from .groups import Pass, filter_groups
from .likes import LEAST_SIDE
from .neighbours import Neighbours
from .noise import Band
from .patches import Floats

_THRESHOLD = Pass(8, 0, 16)
# A search that sees the noise shuns rare photons, and darkens. So these two search the guide alone.
_RIDGE = Pass(8, 4, LIKES, 24.0, roughness=0.0)
_BAYES = Pass(7, 2, LIKES, 28.0, mixes_pixels=True, roughness=0.0, firmer=2.2)
_FINE = (
    Pass(4, 0, LIKES, 24.0, mixes_pixels=True, side=5),
    Pass(4, 2, LIKES, 64.0, roughness=1.0, side=5, share=0.5),
)
_JOINED = (_BAYES._replace(step=8), _FINE[1]._replace(step=5))  # other planes' groups add to these
_BINNED = Pass(8, 3, LIKES, 90.0, mixes_pixels=True, roughness=1.0, share=0.5)
_ALONE = (Pass(2, 0, 1), Pass(2, 1, 1, 1.0))  # each patch by itself, for comparison
_LEVEL_WIDTH = 3  # of a Gaussian: what is coarser comes from the large patches


class Whitening(NamedTuple):
    """Between a band's (C, P, H, W) channels and components with white noise of 1 / `strength`."""

    band: Band
    strength: float = 1.0

    @property
    def is_curved(self) -> bool:
        return any(np.ptp(curve.deviations) for curve in self.band.curves)

    def evened(self, seen: NDArray) -> Floats:
        evened = np.empty(seen.shape, np.float32)
        for at, curve in enumerate(self.band.curves):
            evened[at] = curve.evened(seen[at])
        return evened

    def whitened(self, evened: Floats) -> Floats:
        white = np.tensordot(self.band.mixing / np.float32(self.strength), evened, 1)
        for grain, each in zip(self.band.grains, white, strict=True):
            each[:] = grain.whitened(each)
        return white

    def coloured(self, white: Floats) -> Floats:
        """Evened channels again."""
        parts = [at.whitened(each, -1) for at, each in zip(self.band.grains, white, strict=True)]
        return np.tensordot(self.band.mixing.T * np.float32(self.strength), parts, 1)

    def straightened(self, seen: NDArray, guide: Floats) -> Floats:
        """The noisy values, evened along the tangent at the guide and not along the curve itself.

        The curve would shift their mean, by how much depends on the noise's unknown distribution.
        """
        evened = self.coloured(guide)
        for curve, values, own in zip(self.band.curves, seen, evened, strict=True):
            means = curve.restored(own)
            own += (values - means) / curve.deviation(means)
        return self.whitened(evened)


def padded(channels: NDArray) -> NDArray:
    """(C, P, H, W), mirrored to a size that the search can take."""
    margins = [(0, max(LEAST_SIDE - side, 0)) for side in channels.shape[2:]]
    return (
        np.pad(channels, [(0, 0), (0, 0), *margins], "symmetric") if np.any(margins) else channels
    )


def estimate(
    seen: NDArray,
    evened: Floats,
    whitening: Whitening,
    others: Sequence[Sequence[int]],
    check: Callable[[], None],
    *,
    has_likes: bool,
) -> tuple[Floats, Floats]:
    """The `evened` channels without their noise, and the recurrence of `filter_groups`."""
    noisy = whitening.whitened(evened)
    run = partial(filter_groups, neighbours=Neighbours(noisy[0], others), check=check)
    guide, _ = run(noisy, noisy, _THRESHOLD if has_likes else _ALONE[0])
    if whitening.is_curved:
        noisy = whitening.straightened(seen, guide)
    if not has_likes:
        guide, recurrence = run(noisy, guide, _ALONE[1])
        return whitening.coloured(guide), recurrence
    # The weaker components have too little detail to gain from every pass.
    guide[:1], _ = run(noisy[:1], guide[:1], _RIDGE)
    bayes, *finer = _JOINED if any(others) else (_BAYES, *_FINE)
    guide, recurrence = run(noisy, guide, bayes)
    if whitening.is_curved:
        noisy = whitening.straightened(seen, guide)
    fine = guide[:1]
    for each in finer:
        fine, _ = run(noisy[:1], fine, each)
    for plane, detailed in zip(guide[0], fine[0], strict=True):
        if whitening.is_curved:  # those passes have searched the noise
            detailed += cv2.GaussianBlur(plane - detailed, (0, 0), _LEVEL_WIDTH)
        plane[:] = detailed
    _smooth_blotches(noisy, guide, others, check)
    return whitening.coloured(guide), recurrence


def _smooth_blotches(
    noisy: Floats, guide: Floats, others: Sequence[Sequence[int]], check: Callable[[], None]
) -> None:
    """A pass at half the size, for the noise that is too coarse for patches. In place."""
    rows, columns = (side // 2 for side in guide.shape[2:])
    noisy, small = _binned(noisy), _binned(guide)
    changes = filter_groups(noisy, small, _BINNED, Neighbours(noisy[0], others), check)[0] - small
    for own in np.ndindex(guide.shape[:2]):
        change = cv2.GaussianBlur(changes[own][:rows, :columns] / 2, (3, 3), 0.5)
        guide[own] += cv2.resize(change, guide.shape[:1:-1], interpolation=cv2.INTER_CUBIC)


def _binned(channels: Floats) -> Floats:
    """Half the sum of each 2 x 2 pixels, which has their noise."""
    pairs = channels[..., :-1:2, :] + channels[..., 1::2, :]
    return padded((pairs[..., :-1:2] + pairs[..., 1::2]) / 2)
