"""How noise is correlated between neighbouring pixels, and how to tell it from fine texture."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.optimize import nnls

from .likes import SIDE

_DOWN, _ACROSS = np.indices((SIDE, SIDE)).reshape(2, -1)
ORDER = _DOWN + _ACROSS  # of each cosine pattern
_MEASURED = ORDER > 1  # a slope is never taken for noise
_COARSE = (ORDER > 1) & (ORDER < 4)
_CORRELATIONS = (0.0, 0.2, 0.35, 0.5, 0.6, 0.7, 0.78, 0.85, 0.9)
_WIDE, _BESIDE = 0.55, 0.15  # a correlation, and the share of white noise that it allows
_FALLS = (2, 3, 4)  # of a picture's own power with frequency
_FLATTEST, _NEXT = 0.12, 0.3
_FLOOR = 0.01  # of the strongest frequency's noise
# Each pair runs from what noise gives to what texture gives. Powers are in units of the noise's.
_UNEVEN = (0.2, 0.35)  # the deviation of the flattest patches' log power, beyond chance
_USUAL = (1.15, 1.4)  # the power that 30 % of the patches lie under
_CALMEST = (0.9, 0.6)  # and 1 %. Above that, less was measured than any patch holds
_PASTED = 0.15  # a patch with less is a caption or an inset, which says nothing of the rest
_DROPPED = 0.05  # the median of a power, by its mean. It is 0.45 for Gaussian noise
_JUDGED, _FEWEST = 0.15, 40  # the flattest patches: their share, and their least number


Kind = Literal["auto", "white", "smooth"]


@dataclass(frozen=True, order=True)
class Grain:
    """The variance of white noise, and that of noise which is smooth from pixel to pixel."""

    white: float
    smooth: float = 0.0
    down: float = 0.0  # the smooth part's correlation with the next row
    across: float = 0.0  # and with the next column

    @property
    def variance(self) -> float:
        return self.white + self.smooth

    def scaled(self, factor: float) -> "Grain":
        """With `factor` times the variance."""
        return replace(self, white=self.white * factor, smooth=self.smooth * factor)

    def powers(self) -> NDArray:
        """In each cosine pattern of a patch."""
        return self.white + self.smooth * _smooth_powers(self.down, self.across)

    def whitened(self, planes: NDArray, power: int = 1) -> NDArray:
        """(..., H, W) filtered to make the noise white, of variance 1. A power of -1 undoes it."""
        if not self.smooth:
            return planes * np.float32(self.white ** (-power / 2))
        height, width = planes.shape[-2:]
        smooth = np.outer(_spectrum(self.down, height), _spectrum(self.across, width))
        spectrum = self.white + self.smooth * smooth
        gain = np.maximum(spectrum, _FLOOR * spectrum[0, 0]).astype(np.float32) ** (-power / 2)
        return fft.idctn(fft.dctn(planes, axes=(-2, -1)) * gain, axes=(-2, -1))


def flat_powers(energies: NDArray) -> tuple[NDArray, NDArray]:
    """The mean power of each pattern in the flattest patches, and in the next flattest.

    Half of the patterns choose the patches in which the others are measured, or else the noise
    would seem weaker than it is.
    """
    few = min(max(int(_FLATTEST * len(energies)), 60), len(energies))
    more = max(int(_NEXT * len(energies)), few)
    powers = np.zeros((2, SIDE**2))
    for parity in (0, 1):
        measured = _MEASURED & (parity == ORDER % 2)
        choosing = (~measured & (ORDER > 0) & (ORDER < 8)).astype(energies.dtype)
        order = np.argsort(energies @ choosing)
        for row, chosen in zip(powers, (order[:few], order[more - few : more]), strict=True):
            row[measured] = energies[chosen].mean(0)[measured]
    return powers[0], powers[1]


def fit_grain(flattest: NDArray, next_flattest: NDArray, kind: Kind, is_colour: bool) -> Grain:
    """Explains the powers as noise and a picture, whose power keeps rising toward coarse patterns.

    Fine texture can pass for smooth noise. But noise is as strong in one flat patch as in the next,
    so it counts as smooth only then, and only if that explains the powers better. Differences of
    colour have little fine texture, and cameras leave blotches in them. Whatever has widened noise
    has left none of it white, so wide grain beside white noise is a soft texture, such as tissue.
    """
    powers = np.maximum(flattest, 1e-6 * flattest.max())
    miss, white, _ = min(_fit(powers, 0.0, 0.0, fall) for fall in _FALLS)
    unevenness = next_flattest[_COARSE].sum() / powers[_COARSE].sum()
    is_plain = miss < 0.06 or unevenness > (1.7 if is_colour else 1.33)
    if kind == "white" or (kind == "auto" and is_plain):
        return white
    # The finest patterns may hold next to nothing, and then say nothing of the shape.
    powers = powers + (floor := _FLOOR * powers[_COARSE].mean())
    miss = min(_fit(powers, 0.0, 0.0, fall)[0] for fall in _FALLS)
    shapes = list(product(_CORRELATIONS, repeat=2))[1:]
    closer, smooth, share = min(_fit(powers, down, across, _FALLS[0]) for down, across in shapes)
    smooth = replace(smooth, white=max(smooth.white - floor, floor / 100))
    is_likely = share > 0.6 and closer < miss * (1 if is_colour else 0.75)
    if (widest := max(smooth.down, smooth.across)) > _WIDE:
        own = replace(smooth, white=0).powers()
        beside = np.mean((flattest - own)[np.argsort(own)[:SIDE]])  # where the grain is weakest
        is_likely &= beside < _BESIDE * smooth.variance and (
            is_colour or widest < _CORRELATIONS[-1]
        )
    return smooth if is_likely or kind == "smooth" else white


def texture_share(energies: NDArray, places: NDArray) -> float:
    """How much of the deviation of white noise is really texture.

    It takes patches' powers in units of that noise's, and their (row, column). In a picture that
    is textured all over, even the flattest patches show texture. But noise is as strong in one of
    them as in the next, so that many lie on its floor, and texture is not.
    """
    if (count := int(_JUDGED * len(energies))) < _FEWEST:
        return 0.0
    halves = [(ORDER > 2) & (parity == ORDER % 2) for parity in (0, 1)]
    patterns = np.array([*halves, ORDER > 2, (ORDER > 0) & (ORDER < 7)], energies.dtype)
    *parts, power, detail = patterns / patterns.sum(1, keepdims=True) @ energies.T
    calmest, usual = np.quantile(power, [0.01, 0.3])
    share = min(_between(calmest, _CALMEST), _between(usual, _USUAL))
    if not share or _is_compressed(energies, places):
        return 0.0
    flat = np.argsort(np.where(power > _PASTED, detail, np.inf))[:count]
    # A flat-field correction makes noise uneven too, but smoothly across the image.
    down, across = (places[flat] / (places.max(0) + 1)).T
    trend = np.column_stack([np.ones(count), down, across, down**2, across**2, down * across])
    logs = np.log(np.transpose(parts)[flat] + 1e-3)
    logs -= trend @ np.linalg.lstsq(trend, logs)[0]
    # Chance is not shared by the two halves of the patterns.
    return min(share, _between(np.sqrt(max(logs.prod(1).mean(), 0)), _UNEVEN))


def _is_compressed(energies: NDArray, places: NDArray) -> bool:
    """JPEG drops most fine patterns of its own blocks, and so leaves noise uneven."""
    fine, is_block = energies[:, ORDER >= 7], (places % SIDE == 0).all(1)
    return bool(is_block.any() and np.median(fine[is_block]) < _DROPPED * np.median(fine.mean(1)))


def _between(value: float, ends: tuple[float, float]) -> float:
    return float(np.clip((value - ends[0]) / (ends[1] - ends[0]), 0, 1))


def _fit(powers: NDArray, down: float, across: float, fall: int) -> tuple[float, Grain, float]:
    """The relative error, the noise, and its share of the coarse patterns."""
    picture = np.maximum(np.hypot(_DOWN, _ACROSS), 1) ** -fall
    smooth = _smooth_powers(down, across) * bool(down or across)
    design = np.column_stack([np.ones(SIDE**2), smooth, picture]) / powers[:, None]
    amounts, miss = nnls(design[_MEASURED], np.ones(_MEASURED.sum()))
    grain = Grain(max(amounts[0], 0.1 * powers[_MEASURED].min()), amounts[1], down, across)
    share = grain.powers()[_COARSE].sum() / powers[_COARSE].sum()
    return miss / np.sqrt(_MEASURED.sum()), grain, share


@cache
def _smooth_powers(down: float, across: float) -> NDArray:
    line = fft.dct(np.eye(SIDE), norm="ortho", axis=0)
    lags = np.subtract.outer(np.arange(SIDE), np.arange(SIDE))
    rows, columns = (np.diag(line @ each ** (lags**2) @ line.T) for each in (down, across))
    return np.outer(rows, columns).ravel()


def _spectrum(correlation: float, size: int) -> NDArray:
    lags = np.arange(1, SIDE)
    return 1 + 2 * np.cos(np.outer(np.pi * np.arange(size) / size, lags)) @ correlation ** (lags**2)
