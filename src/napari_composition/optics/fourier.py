"""Convolution on a padded, periodic frame, and the least-squares step that undoes it."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .patches import Floats
from .spectra import Spectrum, fast_side, filtered, image_of, spectrum_of

TINY = np.float32(1e-6)  # keeps the mean, which no gradient sees, from dividing by zero


def transfer(blur: NDArray, shape: tuple[int, ...]) -> Spectrum:
    """The spectrum of a convolution kernel whose centre is at `size // 2`."""
    padded = np.zeros(shape, np.float32)
    padded[centred(blur.shape, shape)] = blur
    return spectrum_of(padded)


def centred(window: tuple[int, ...], shape: tuple[int, ...]) -> tuple[NDArray, ...]:
    """The index of a window round the origin of a periodic array."""
    return np.ix_(*((np.arange(n) - n // 2) % size for n, size in zip(window, shape, strict=True)))


def gradient_power(shape: tuple[int, ...]) -> Floats:
    """At each frequency, the squared gain of `gradients`."""
    rows, columns = fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])
    return (4 * np.sin(np.pi * rows) ** 2 + 4 * np.sin(np.pi * columns) ** 2).astype(np.float32)


def gradients(image: Floats) -> tuple[Floats, Floats]:
    """Periodic forward differences, down and across."""
    return np.roll(image, -1, 0) - image, np.roll(image, -1, 1) - image


def gradients_adjoint(down: Floats, across: Floats) -> Floats:
    """The adjoint of `gradients`."""
    return np.roll(down, 1, 0) - down + np.roll(across, 1, 1) - across


def gradient_energy(image: Floats) -> float:
    """The mean squared gradient."""
    return float(np.var(np.diff(image, axis=0)) + np.var(np.diff(image, axis=1)))


def shrink(image: Floats, scale: float, spectrum: Floats | None = None) -> Floats:
    """Reduce with an ideal low-pass filter, which shrinks the blur too and adds none.

    Pass the image's forward-normalised DCT as `spectrum` to reduce it more than once.
    """
    rows, columns = (max(1, round(side * scale)) for side in image.shape)
    if (rows, columns) == image.shape:
        return image
    if spectrum is None:
        spectrum = fft.dctn(image, norm="forward")
    return fft.idctn(spectrum[:rows, :columns], norm="forward")


class Observation:
    """An observed image that is `blur` * x, with every `factor`-th pixel kept.

    What lies beyond the border is unknown, and so is how far pixels at `ceiling` were clipped.
    Both are solved for along with x: a wrong guess at either is what makes deconvolution ring.
    """

    def __init__(
        self, observed: Floats, blur: Floats, *, factor: int = 1, ceiling: float = np.inf
    ) -> None:
        pad = max(blur.shape) // (2 * factor) + 4
        sides = [fast_side(side + 2 * pad) for side in observed.shape]
        self.factor = factor
        self.shape = (sides[0] * factor, sides[1] * factor)
        self.inside = tuple(slice(pad * factor, (pad + n) * factor) for n in observed.shape)
        self.roughness = gradient_power(self.shape)

        seen = tuple(slice(pad, pad + n) for n in observed.shape)
        margins = [(pad, side - n - pad) for side, n in zip(sides, observed.shape, strict=True)]
        wrapped = np.pad(np.pad(observed, margins, "edge"), pad, "wrap")
        self.observed = cv2.blur(wrapped, (pad, pad))[pad:-pad, pad:-pad].copy()
        self.observed[seen] = observed
        self.least = np.pad(observed, margins, constant_values=-np.inf)
        self.unknown = np.pad(observed >= ceiling, margins, constant_values=True)
        self.set_blur(blur)

    def set_blur(self, blur: Floats) -> None:
        self.transfer = transfer(blur, self.shape)
        self.power = np.abs(self.transfer) ** 2

    def forget(self, hidden: NDArray) -> None:
        """Take these of the observed pixels for unknown. Their values are only a first guess."""
        seen = tuple(slice(at.start // self.factor, at.stop // self.factor) for at in self.inside)
        self.unknown[seen] |= hidden
        self.least[seen][hidden] = -np.inf

    def add(self, change: Floats) -> None:
        """To what was observed."""
        self.observed += change
        self.least += change

    def padded(self, inner: Floats) -> Floats:
        """From the size of the `inside` to that of the frame."""
        margins = [(at.start, n - at.stop) for at, n in zip(self.inside, self.shape, strict=True)]
        return np.pad(inner, margins, "edge")

    def solve(self, guess: Floats | None, penalty: Floats, steps: int) -> Floats:
        """The x that minimises |observed - blur * x|^2 + `penalty` |x - guess|^2.

        `penalty` is given for each frequency. The unknown pixels of `observed` move by `steps` of
        conjugate gradients, and stay there for the next call.
        """
        penalty = penalty + TINY
        prior = np.zeros_like(self.transfer) if guess is None else spectrum_of(guess)
        predicted = self._subsampled(self.transfer * prior)
        weight = 1 / (1 + self._folded(self.power / penalty))
        if steps:
            self.fill(predicted, weight, steps)
        misfit = weight * (spectrum_of(self.observed) - predicted)
        return image_of(prior + self.transfer.conj() * (1 / penalty) * self._spread(misfit))

    def fill(self, predicted: Spectrum, weight: Floats, steps: int) -> None:
        """Move the unknown pixels towards `predicted`, with a `weight` for each frequency."""
        pull = image_of(weight * (predicted - spectrum_of(self.observed)))
        free = self.unknown & ((self.observed > self.least) | (pull > 0))
        pull *= free
        direction, size = pull.copy(), np.vdot(pull, pull)
        for _ in range(steps):
            response = filtered(direction, weight) * free
            curvature = np.vdot(direction, response)
            if curvature < 1e-20:
                break
            self.observed += size / curvature * direction
            pull -= size / curvature * response
            size, before = np.vdot(pull, pull), size
            direction = pull + size / before * direction
        np.maximum(self.observed, self.least, out=self.observed)

    def _subsampled(self, spectrum: NDArray) -> NDArray:
        if self.factor == 1:
            return spectrum
        return spectrum_of(image_of(spectrum)[:: self.factor, :: self.factor])

    def _folded(self, gain: Floats) -> Floats:
        """`_subsampled` for a real gain, exact over however many orders of magnitude it spans."""
        if self.factor == 1:
            return gain
        whole = np.hstack([gain, np.roll(gain[::-1, -2:0:-1], 1, 0)])
        height, width = self.observed.shape
        return whole.reshape(-1, height, self.factor, width).mean((0, 2))[:, : width // 2 + 1]

    def _spread(self, spectrum: Spectrum) -> Spectrum:
        """The adjoint of `_subsampled`: zeros between the pixels repeat the spectrum."""
        if self.factor == 1:
            return spectrum
        whole = fft.fft2(image_of(spectrum))
        return np.tile(whole, (self.factor, self.factor))[:, : self.shape[1] // 2 + 1]
