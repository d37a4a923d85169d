"""Measures an image's noise from the image alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from .grain import ORDER, Grain, Kind, fit_grain, flat_powers, texture_share
from .groups import cosines
from .likes import SIDE
from .noise_curve import NoiseCurve, fit_curve

_PATCHES = 10_000
_SAMPLE_PIXELS, _STRIP = 2_000_000, 64
_PEAKED, _RARE = 0.25, 0.35  # a pixel's share of its patch's variance, and such patches' of all
_FINE, _MIDDLE = ORDER >= 7, (ORDER >= 3) & (ORDER < 7)
_FORWARD = cosines(SIDE).T
_GRAINIER = 4  # how much more grain a camera's brightness can have than its colours
_INK = 0.5  # of the image's range
_RELATED = 0.5  # the correlation from which two channels are filtered together
_UNCLIPPED = 1.5  # deviations from an end
_LEAST_KEPT = 0.02  # of the variance that was measured, if it is all texture


@dataclass(frozen=True, eq=False)
class Band:
    """Channels that show the same things, as red, green and blue do."""

    channels: tuple[int, ...]
    curves: tuple[NoiseCurve, ...]
    mixing: NDArray  # a row for each principal component of the channels, the strongest first
    grains: tuple[Grain, ...]  # of each component, once the curves have evened the noise

    def coarseness(self, at: int) -> float:
        """The deviation of a channel's evened noise in coarse patterns. It is 1 for white noise."""
        powers = [grain.powers()[ORDER == 1].mean() for grain in self.grains]
        return float(np.sqrt(np.square(self.mixing[:, at]) @ powers))


Noise = tuple[Band, ...]  # a channel that has no noise is in no band


class _Sample(NamedTuple):
    """Patches of one channel, between 0 and 1 so that single precision will do."""

    means: NDArray
    strengths: NDArray  # of the cosine patterns
    is_varied: NDArray
    places: NDArray  # their rows and columns
    ends: tuple[float, float]
    is_clipped: tuple[bool, bool]


def curves_of(noise: Noise) -> dict[int, NoiseCurve]:
    """Under the index of each channel that has noise."""
    pairs = (pair for band in noise for pair in zip(band.channels, band.curves, strict=True))
    return dict(sorted(pairs))


def some_strips(image: NDArray) -> NDArray:
    """Enough of a large image to measure its noise, which shows only between neighbours."""
    step = 1 + image.shape[0] * image.shape[1] // _SAMPLE_PIXELS
    return image[np.arange(len(image)) // _STRIP % step == 0]


def measure_noise(planes: Sequence[NDArray], kind: Kind = "auto") -> Noise:
    """The noise that some (H, W, C) planes of one size have in common."""
    samples = [_sample([plane[..., at] for plane in planes]) for at in range(planes[0].shape[2])]
    noisy = {at: sample for at, sample in enumerate(samples) if sample is not None}
    if not noisy:
        return ()
    count, labels = connected_components(_related([at.strengths for at in noisy.values()]))
    bands = [np.compress(labels == label, [*noisy]).tolist() for label in range(count)]
    return tuple(_measure({at: noisy[at] for at in band}, kind, _FINE) for band in bands)


def _related(strengths: Sequence[NDArray]) -> NDArray:
    """Which channels' coarse patterns are correlated, or would be without the noise."""
    coarse = np.array([each[:, ORDER == 1].ravel() for each in strengths], float)
    products = coarse @ coarse.T / coarse.shape[1]
    noise = [np.square(each).mean(0)[_FINE].mean() for each in strengths]
    picture = np.maximum(np.diag(products) - noise, 0.2 * np.diag(products))
    return products**2 > _RELATED**2 * np.outer(picture, picture)


def _sample(planes: Sequence[NDArray]) -> _Sample | None:
    """None for a channel without noise."""
    low, high = min(float(at.min()) for at in planes), max(float(at.max()) for at in planes)
    if low == high:
        return None
    size = len(planes) * planes[0].size
    step = max(3 if size < 20_000 else 4, round(np.sqrt(size / _PATCHES)))
    windows = [sliding_window_view(plane, (SIDE, SIDE))[::step, ::step] for plane in planes]
    patches = np.concatenate([at.reshape(-1, SIDE**2) for at in windows], dtype=np.float64)
    means = patches.mean(1)
    is_clipped = [int((patches == end).sum()) > max(8, 2e-4 * patches.size) for end in (low, high)]
    centred = ((patches - means[:, None]) / (high - low)).astype(np.float32)
    strengths, squares = centred @ _FORWARD, np.square(centred)
    is_same = patches[:, 1:] == patches[:, :-1]
    is_varied = ~is_same.all(1)  # padded and saturated areas hold no noise
    if is_varied.sum() < 4:
        return None
    # A drawing has sharp edges, but no patch in which most pixels differ from their neighbours.
    # Small, smoothed letters have such patches, but most of theirs jump from paper to ink.
    fewest, usual = np.quantile(is_same[is_varied].mean(1), [0.02, 0.5])
    may_be_text = usual > 0.2 and not is_varied.all()
    if fewest > 0.45 or (may_be_text and _usual_jump(centred[is_varied]) > _INK):
        coarse, fine = (np.square(strengths[:, at]).mean() for at in (ORDER == 1, _FINE))
        if coarse > 4 * fine:  # else those are sparse photons
            return None
    # Hot pixels and sharp spots would pass for a few very strong photons.
    is_peaked = is_varied & (squares.max(1) > _PEAKED * squares.sum(1))
    if is_peaked.sum() < _RARE * is_varied.sum():
        is_varied &= ~is_peaked
    places = step * np.indices((len(planes), *windows[0].shape[:2]))[1:].reshape(2, -1).T
    return _Sample(means, strengths, is_varied, places, (low, high), (is_clipped[0], is_clipped[1]))


def _usual_jump(patches: NDArray) -> float:
    """The median of each patch's largest difference between neighbours."""
    squares = patches.reshape(-1, SIDE, SIDE)
    down, across = (np.abs(np.diff(squares, axis=axis)).max((1, 2)) for axis in (1, 2))
    return float(np.median(np.maximum(down, across)))


def _measure(samples: dict[int, _Sample], kind: Kind, shown_in: NDArray) -> Band:
    """`shown_in` marks the patterns that are taken to show the noise."""
    curves, evened = [], []
    for means, strengths, is_varied, _, ends, is_clipped in samples.values():
        energies, span = np.square(strengths[is_varied]), ends[1] - ends[0]
        shown, detail = np.array([shown_in / shown_in.sum(), ~shown_in], np.float32) @ energies.T
        noise = np.maximum(shown, 1e-14, dtype=float) * span**2
        curves.append(fit_curve(means[is_varied], noise, detail, ends, is_clipped))
        evened.append(strengths * (span / curves[-1].deviation(means))[:, None].astype(np.float32))
    is_varied = np.all([sample.is_varied for sample in samples.values()], 0)
    is_varied |= is_varied.sum() < 4
    strengths = np.stack(evened).compress(is_varied, 1)
    coarse = (
        strengths.compress((ORDER > 0) & (ORDER < 4), 2).reshape(len(samples), -1).astype(float)
    )
    mixing = np.linalg.eigh(coarse @ coarse.T)[1].T[::-1].astype(np.float32)
    energies = np.square(np.tensordot(mixing, strengths, 1))
    powers = [flat_powers(each) for each in energies]
    # The curves have measured how strong the noise is. Here, only its shares count.
    total = max(np.mean([flattest[shown_in] for flattest, _ in powers]), 1e-12)
    grains = [
        fit_grain(flattest / total + 1e-6, rest / total, kind, is_colour=number > 0)
        for number, (flattest, rest) in enumerate(powers)
    ]
    # Texture can hide the grain in the brightness. If the colours have it, it is there too.
    if kind == "auto" and len(grains) > 1 and grains[1].smooth and not grains[0].smooth:
        hidden = fit_grain(powers[0][0] / total + 1e-6, powers[0][1] / total, "smooth", False)
        if grains[0].variance < grains[1].variance > hidden.variance / _GRAINIER:
            grains[0] = hidden
    if shown_in is _FINE and grains[0].powers()[_FINE].mean() < 0.2 * grains[0].variance:
        return _measure(samples, kind, _MIDDLE)  # smooth noise barely shows in the finest patterns
    if kind != "smooth" and not grains[0].smooth:  # smooth noise has had its own test
        texture = _texture([*samples.values()], curves, energies[0] / grains[0].white, is_varied)
        # Texture lies in the brightness, which has at least the noise that the colours show.
        colours = np.mean([grain.variance for grain in grains[1:]] or 0) / grains[0].white
        grains[0] = grains[0].scaled(min(max((1 - texture) ** 2, float(colours), _LEAST_KEPT), 1))
    variance = float(np.mean([grain.variance for grain in grains]))
    return Band(
        tuple(samples),
        tuple(curve.scaled(np.sqrt(variance)) for curve in curves),
        mixing,
        tuple(grain.scaled(1 / variance) for grain in grains),
    )


def _texture(
    samples: Sequence[_Sample], curves: Sequence[NoiseCurve], energies: NDArray, is_varied: NDArray
) -> float:
    """Judged away from the ends, where clipping and sparse photons make true noise uneven."""
    distances = [
        np.minimum(at.means - at.ends[0], at.ends[1] - at.means) / curve.deviation(at.means)
        for at, curve in zip(samples, curves, strict=True)
    ]
    is_clear = np.mean(distances, 0)[is_varied] > _UNCLIPPED
    if is_clear.mean() < 0.5:
        return 0.0
    return texture_share(energies[is_clear], samples[0].places[is_varied][is_clear])
