"""Judges a kernel by the image's power spectrum, which must be weak wherever the kernel's is."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...optics.denoise import noise_level
from ...optics.fourier import gradient_power, gradients, transfer
from ...optics.patches import Floats
from ...optics.spectra import spectrum_of
from .kernels import IDENTITY

_LOWEST, _HIGHEST = 0.015, 0.4  # cycles a pixel
_OUTLIER = 9  # times the expected power, as from a repeating pattern
_STEPS = 6


def periodogram(image: Floats) -> tuple[Floats, NDArray, NDArray]:
    """The power at each frequency, and those frequencies down and across."""
    image = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2]
    taper = np.outer(*(np.minimum(3 * np.hanning(side), 1) for side in image.shape))
    down, across = np.broadcast_arrays(fft.fftfreq(len(image))[:, None], fft.rfftfreq(len(image.T)))
    # The gradients' spectrum is flat enough not to leak through the taper.
    power = sum(np.abs(spectrum_of(part * taper)) ** 2 for part in gradients(image))
    gain = np.square(taper).sum() * np.maximum(gradient_power(image.shape), 1e-9)
    return power / gain + 1e-14, down, across


def spectral_evidence(image: Floats, blur: Floats) -> float:
    """The log likelihood at a mean frequency, less that of no blur.

    The scene's own power is taken to be a power law, times a smooth function of direction.
    """
    power, down, across = periodogram(image)
    shape = (len(power), 2 * power.shape[1] - 2)
    if any(np.greater(blur.shape, shape)):
        return 0.0
    frequency = np.hypot(down, across)
    used = (frequency > _LOWEST) & (frequency < _HIGHEST)
    power = power[used]
    angles = np.outer((2, 4, 6, 8), np.arctan2(down, across)[used])
    frequency = frequency[used]
    terms = np.vstack([frequency**0, np.log(10 * frequency), np.cos(angles), np.sin(angles)])
    weights, noise = 1 / frequency / np.sum(1 / frequency), noise_level(image) ** 2 + 1e-9

    def regress(design: NDArray, target: NDArray) -> NDArray:
        weighted = design * weights
        return np.linalg.solve(weighted @ design.T + 1e-5 * np.eye(len(terms)), weighted @ target)

    def likelihood(kernel: Floats) -> float:
        passed = np.abs(transfer(kernel, shape)[used]) ** 2 + 1e-4
        scene = regress(terms, np.log(power / (passed + 0.01)))
        for _ in range(_STEPS):  # Fisher scoring
            signal = passed * np.exp(np.minimum(scene @ terms, 30))
            ratio = power / (signal + noise)
            misfit = np.minimum(ratio, _OUTLIER)
            cost = np.log(signal + noise) + misfit + (_OUTLIER - 1) * np.log(ratio / misfit)
            scene += regress(terms * (signal / (signal + noise)), misfit - 1)
        return -float(weights @ cost)

    return likelihood(blur) - likelihood(IDENTITY)
