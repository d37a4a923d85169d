"""A prior on small patches that is learnt from the image's own reduced copy."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...optics.denoise import cosines
from ...optics.fourier import shrink
from ...optics.patches import Floats, cut, grid

SIDE, STEP = 6, 3
_CONTRASTS = np.geomspace(0.003, 50, 7)  # in mean squared gradients
_LEAN = 8  # how much more detail a class of edges has across than along
_PRESUMED = 20  # patches: the weight of a class's first variances


class Bands:
    """Goes between the spectrum of a frame and the cosine patterns of its patches."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        line = fft.dct(np.eye(SIDE), norm="ortho", axis=0)
        self._down, self._across = (
            np.abs(line @ np.exp(-2j * np.pi * np.outer(range(SIDE), at))).astype(np.float32) ** 2
            for at in (fft.fftfreq(shape[0]), fft.rfftfreq(shape[1]))
        )
        self._halves = self._across * np.float32(2 / np.prod(shape))
        self._halves[:, [0, -1]] /= 2  # the other columns stand for their mirror images too

    def variances(self, power: Floats) -> Floats:
        """Of each pattern, in an image with this power spectrum."""
        return (self._down @ (power @ self._halves.T)).ravel()[1:]

    def precision(self, of_patterns: Floats) -> Floats:
        """At each frequency, from that of each pattern. A patch's mean has none."""
        square = np.pad(of_patterns, (1, 0)).reshape(SIDE, SIDE) / SIDE**2
        return self._down.T @ (square @ self._across) + np.float32(1e-6 * of_patterns.min())


class PatchPrior:
    """A mixture of Gaussians: classes of patches, each with a variance for each cosine pattern."""

    def __init__(self, energy: float) -> None:
        down, across = (
            4 * np.sin(np.indices((SIDE, SIDE)).reshape(2, -1)[:, 1:] * np.pi / 2 / SIDE) ** 2
        )
        shapes = 1 / np.array([down + across, _LEAN * down + across, down + _LEAN * across])
        self.smoothness = ((down + across) / energy).astype(np.float32)
        self._presumed = np.vstack(energy * _CONTRASTS[:, None, None] * shapes).astype(np.float32)
        self._variances = self._presumed
        self._shares = np.full(len(self._presumed), 1 / len(self._presumed), np.float32)

    def learn(self, image: Floats) -> None:
        """From the image at half size, in which an error of the kernel is half as large."""
        small = shrink(image, 0.5)
        powers = np.square(cut(small, grid(small.shape, SIDE, STEP), SIDE)[0] @ cosines(SIDE))
        for _ in range(3):
            odds = self._classify(powers, self._variances)
            counts = odds.sum(1, keepdims=True) + _PRESUMED
            self._variances = (odds @ powers + _PRESUMED * self._presumed) / counts

    def gains(self, patterns: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """What to keep of each noisy pattern, and for each band the mean slope of doing so."""
        powers, total = np.square(patterns), self._variances + noise
        odds, wiener = self._classify(powers, total), self._variances / total
        gains, shares = odds.T @ wiener, odds.mean(1)
        # A stronger pattern also makes a livelier class likelier.
        doubt = (odds @ powers * wiener**2).sum(0) - np.einsum("ij,ij,ij->j", powers, gains, gains)
        self._shares = shares + np.float32(1e-4)
        return gains, (shares @ wiener + doubt / noise / len(powers)).clip(1e-3, 0.98)

    def _classify(self, powers: Floats, variances: Floats) -> NDArray:
        odds = (-0.5 / variances) @ powers.T
        odds += (np.log(self._shares) - 0.5 * np.log(variances).sum(1))[:, None]
        odds -= odds.max(0)
        np.exp(np.maximum(odds, -30, out=odds), out=odds)
        odds /= odds.sum(0)
        return odds
