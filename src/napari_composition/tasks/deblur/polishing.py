"""Makes a nearly right kernel exact, by the likelihood of the blurred image.

Edges show a kernel's outline, but texture leaves specks in it. Here all of the image counts. Its
patches predict each of its frequencies from the others (expectation propagation), and the kernel
is fitted to that prediction and its variance. A prediction, unlike a sharp estimate, does not
already agree with the kernel from which it was made.
"""

from collections.abc import Callable

import cv2
import numpy as np
from scipy import fft, ndimage

from ...optics.denoise import cosines
from ...optics.fourier import Observation, centred, transfer
from ...optics.patches import Floats, PatchAverage, cut, grid
from ...optics.spectra import Spectrum, image_of, spectrum_of
from . import kernels
from .edges import Level, textured_energy
from .kernels import softened
from .patch_prior import SIDE, STEP, Bands, PatchPrior

ROUNDS, FIRST_PREDICTIONS, ROUNDS_PER_LESSON = 12, 4, 4
MODEL_ERROR = 0.12  # counts as noise, in root mean square gradients
LEAST_NOISE = 0.004  # of the contrast: JPEG removes the finest noise, by which it is measured
DAMPING = 0.5
SPECTRUM_WEIGHT, SPECTRUM_HOLD = 0.8, 2.5  # of the misfit's power in the slope and the curvature
PEN = 0.43  # a kernel is a path that is drawn with a Gaussian of this width
SPARSITY, THINNESS = 0.12, 0.5  # in standard deviations of the slope's noise
DIM, DARK, FAINT = 0.06, 0.01, 0.008  # of the path's height. What is faint is cut off
_RINGS_AN_OCTAVE, _RINGS, _SECTORS, _LOWEST = 8, 50, 24, 0.01


def polish(level: Level, blur: Floats, check: Callable[[], None], *, recurrence: bool) -> Floats:
    path = blur = kernels.on_pixel(np.pad(blur, 1))
    scene = _Scene(level, blur)
    pen = transfer(softened(np.pad(kernels.IDENTITY, 2), PEN), scene.frame.shape).real
    trend = _Trend(scene.frame.shape)
    for turn in range(ROUNDS):
        check()
        scene.frame.set_blur(blur)
        for step in range(1 if turn else FIRST_PREDICTIONS):
            scene.predict(learns=recurrence and turn % ROUNDS_PER_LESSON == 0 and step < 2)
        slope, curvature = _equations(scene, trend)
        cost = _path_cost(path, image_of(slope * pen))
        # A blur that is slightly wider all round cannot be told from a softer scene.
        loose = [path - softened(path, sigma) for sigma in (0.7, 1.4)]
        cross = (curvature * scene.frame.transfer + slope) * pen
        path = kernels.fit(curvature * pen**2, cross, scene.frame.shape, path, cost, loose)
        blur = softened(path, PEN)
        blur = blur / blur.sum()
    return kernels.trim(blur, FAINT * kernels.evenness(blur), margin=1)


class _Scene:
    """The spectrum of the sharp image as the prior predicts it: a mean and a precision."""

    def __init__(self, level: Level, blur: Floats) -> None:
        energy = textured_energy(level.image) + 1e-12
        self.frame = Observation(level.image, blur, ceiling=level.ceiling)
        self.noise = level.noise**2 + LEAST_NOISE**2 + MODEL_ERROR**2 * energy  # its variance
        self._prior, self._bands = PatchPrior(energy), Bands(self.frame.shape)
        self.precision = self._bands.precision(0.5 * self._prior.smoothness)
        self.mean: Spectrum = np.zeros_like(self.frame.transfer)
        self._turn = 0

    def predict(self, *, learns: bool) -> None:
        frame, basis, penalty = self.frame, cosines(SIDE), self.noise * self.precision
        inverse = 1 / (frame.power + penalty)
        frame.fill(frame.transfer * self.mean, penalty * inverse, 2 if self._turn else 8)
        self.observed = spectrum_of(frame.observed)
        self.mean[0, 0] = self.observed[0, 0]
        expected = image_of(self.mean)
        news = image_of(
            frame.transfer.conj() * (self.observed - frame.transfer * self.mean) * inverse
        )
        if learns:
            self._prior.learn((expected + news)[frame.inside])

        # Each pattern of each patch as the observation alone would have it, and its noise.
        variance = 1 / self.precision
        variance[0, 0] = 0
        before = self._bands.variances(variance)
        seen = (self._bands.variances(variance * frame.power * inverse) / before).clip(1e-3, 0.9999)
        noise = before * (1 / seen - 1)
        corners = grid(frame.shape, SIDE, STEP, self._turn % STEP)
        patterns = cut(expected, corners, SIDE)[0] @ basis
        patterns += cut(news, corners, SIDE)[0] @ (basis / seen)

        # Denoise them, less the part of each that merely passes through.
        gains, slopes = self._prior.gains(patterns, noise)
        pulls, ones = PatchAverage(frame.shape, SIDE), np.ones(len(corners), np.float32)
        pulls.paste(
            corners, (gains - slopes) * patterns @ (basis / (slopes * noise)).T, 0 * ones, ones
        )
        kept = (1 - DAMPING) * self.precision
        self.precision = kept + DAMPING * self._bands.precision((1 / slopes - 1) / noise)
        self.mean = kept * self.mean + DAMPING * spectrum_of(pulls.average(news))
        self.mean *= 1 / self.precision
        self.mean[0, 0] = self.observed[0, 0]
        self._turn += 1


class _Trend:
    """The part of a spectrum that varies slowly with frequency and direction."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        down, across = fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])
        ring = np.log2(np.hypot(down, across).clip(_LOWEST) / _LOWEST) * _RINGS_AN_OCTAVE
        sector = np.rint(np.arctan2(down, across) / np.pi * _SECTORS) % _SECTORS
        self._cells = (ring.astype(int) * _SECTORS + sector).astype(np.intp)
        hats = (1 - np.abs(np.linspace(0, 9, _RINGS) - np.arange(10)[:, None])).clip(0)
        angles = np.outer((0, 1, 2), np.arange(_SECTORS) * 2 * np.pi / _SECTORS)
        self._terms = np.kron(hats, np.vstack([np.cos(angles), np.sin(angles[1:])]))

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self._cells.ravel(), values.ravel(), _RINGS * _SECTORS)

    def mean(self, weighted: Floats, weights: Floats) -> Floats:
        """A local one, from `sums`."""
        above, below = (
            ndimage.gaussian_filter(each.reshape(_RINGS, -1), 2, mode=("nearest", "wrap")) + 1e-3
            for each in (weighted, weights)
        )
        return (above / below).astype(np.float32).take(self._cells)

    def fit(self, weighted: Floats, weights: Floats) -> Floats:
        """By least squares, from `sums`."""
        normal = self._terms * weights @ self._terms.T + 0.1 * np.eye(len(self._terms))
        fitted = np.linalg.solve(normal, self._terms @ weighted) @ self._terms
        return fitted.astype(np.float32).take(self._cells)


def _equations(scene: _Scene, trend: _Trend) -> tuple[Spectrum, Floats]:
    """The slope and the curvature of the log likelihood, at each frequency of the kernel."""
    frame, pixels = scene.frame, scene.frame.observed.size
    inverse = 1 / (frame.power + scene.noise * scene.precision)
    weight, seen = scene.precision * inverse / pixels, frame.power * inverse
    residual = scene.observed - frame.transfer * scene.mean
    misfit, seen_sums = np.abs(residual) ** 2 * weight, trend.sums(seen)
    usual = trend.mean(trend.sums(misfit * seen), seen_sums)
    misfit, weight = misfit / usual, weight / usual
    signal = np.abs(scene.mean) ** 2 * weight
    signal[0, 0] = signal[0, 1]
    slope = scene.mean.conj() * residual * weight
    slope += frame.transfer * (SPECTRUM_WEIGHT * inverse * (misfit - 1))

    # Stripes and long straight edges are peaks of the spectrum, and are no evidence of the blur.
    nearby = tuple(side // 56 * 2 + 1 for side in frame.shape[::-1])
    peaks = cv2.blur(signal, nearby)
    peaks /= trend.mean(trend.sums(peaks), trend.sums(np.ones_like(peaks)))
    trust = 1 / (np.maximum(peaks, 1) * np.maximum(cv2.blur(misfit, nearby), 1))
    slope *= trust
    # Nor is the spectrum's trend, since every scene has its own.
    drift = trend.fit(trend.sums((slope * frame.transfer.conj()).real), seen_sums)
    slope -= frame.transfer * (inverse * drift)
    slope[0, 0] = 0
    return slope, (signal + SPECTRUM_HOLD * seen * inverse) * trust


def _path_cost(path: Floats, slope: Floats) -> Floats:
    """Light is dear far from the path and on its flanks, the more so the noisier the slope is."""
    drawn = softened(path, PEN)
    path = path / (drawn.max() * kernels.evenness(drawn))
    nearby = softened(path, 1)
    is_empty = np.pad(nearby < DARK, 8, constant_values=True)
    noise = np.sqrt(np.mean(slope[centred(is_empty.shape, slope.shape)][is_empty] ** 2))
    flank = np.log((softened(path, 2) + DARK) / (softened(path, 0.8) + DARK))
    cost = noise * (SPARSITY / (nearby + DIM) + THINNESS * flank)
    return cost - np.average(cost, weights=path)
