"""Decides whether a kernel is the image's blur, or only a pattern of the scene."""

from typing import NamedTuple

import cv2
import numpy as np

from ...optics.denoise import noise_level
from ...optics.denoising import denoised
from ...optics.fourier import Observation, gradient_energy, gradients, shrink
from ...optics.inversion import NOISY
from ...optics.patches import Floats, most_textured_window
from ...optics.spectra import image_of, spectrum_of
from .kernels import is_round, radius
from .recurrence import compose_across_scales
from .spectrum import spectral_evidence

_WINDOW = 400
_SMOOTHING = 0.02
_LEAST_EVIDENCE = 0.04
# Gradient energy at full size over that at half size. A smooth image has 0.25.
_SMOOTH, _DETAILED, _SHARP_ALREADY = 0.29, 0.45, 0.7
_VAGUE = 0.05
_SHARPNESS_WEIGHT = 0.3
_RECURRENCE_WEIGHT = 0.23
_FEW, _SPARSE = 16, 0.25  # the area of an image's edges: in kernels, and as a share of all of it
_CLEAR = 0.15  # spectral evidence that needs no other


class Verdict(NamedTuple):
    margin: float  # of the evidence over what is needed
    score: float  # higher for the better of two kernels


def judge(image: Floats, blur: Floats, *, recurrence: bool) -> Verdict:
    """How much evidence a kernel needs depends on how soft the image is."""
    image = image[most_textured_window(image, _WINDOW)]
    spectral, noise = spectral_evidence(image, blur), noise_level(image)
    clean, left = (denoised(image), 0) if noise > NOISY else (image, noise**2)
    fine, coarse = gradient_energy(clean) - 4 * left, gradient_energy(shrink(clean, 0.5)) - left
    least = _LEAST_EVIDENCE
    if fine > _DETAILED * coarse:  # fur can pass for a small blur
        least = max(least, 0.14 / max(radius(blur), 1))
    elif fine < _SMOOTH * coarse and is_round(blur):  # defocus has no phase to give it away
        least = -_VAGUE / 2
    # The spectrum alone is trusted only where it is clear, for the kernel or against it.
    sharpness = _evidence(image, blur, recurrence)
    evidence = sharpness + spectral - float(np.clip(spectral, -_VAGUE, _VAGUE))
    return Verdict(evidence - least, spectral + _SHARPNESS_WEIGHT * sharpness)


def may_be_an_object(image: Floats, blur: Floats) -> bool:
    """Whether the kernel may be the shape of one of a few objects on a plain ground.

    Removing that shape makes the image sparser, just as removing a blur does. So only the spectrum
    can speak for such a kernel.
    """
    width = max(radius(blur), 1)
    energy = _energy(cv2.GaussianBlur(image, (0, 0), 2))
    energy = cv2.GaussianBlur(energy, (0, 0), width).astype(float)
    area = energy.sum() ** 2 / np.square(energy).sum()
    is_few = area < min(_FEW * 4 * np.pi * width**2, _SPARSE * image.size)
    return bool(is_few and spectral_evidence(image, blur) < _CLEAR)


def merit(image: Floats, blur: Floats, *, recurrence: bool) -> float:
    """The best of several kernels fits the spectrum, and makes the patches recur."""
    score = spectral_evidence(image, blur)
    if recurrence:
        frame = Observation(image, blur)
        sharp = frame.solve(None, _SMOOTHING * frame.roughness, 8)[frame.inside]
        score -= _RECURRENCE_WEIGHT * np.log(compose_across_scales(sharp).mismatch).mean()
    return float(score)


def _evidence(image: Floats, blur: Floats, recurrence: bool) -> float:
    """How much likelier the image is once `blur` is removed. Above 0 speaks for the kernel.

    Removing a true blur makes the gradients sparser, and makes the patches recur better across
    scales. Any sharpening changes the latter, so it is held against a control: the same gain at
    every frequency, without the kernel's phase.
    """
    frame = Observation(image, blur)
    smoothing = _SMOOTHING * frame.roughness
    sharp = frame.solve(None, smoothing, 8)[frame.inside]
    if gradient_energy(sharp) >= _SHARP_ALREADY * gradient_energy(shrink(sharp, 0.5)):
        return 0.0
    observed = spectrum_of(frame.observed)
    untouched = image_of(observed / (1 + smoothing))[frame.inside]
    gain = np.log(_density(untouched) / _density(sharp))
    if recurrence:
        control = image_of(observed * np.abs(frame.transfer) / (frame.power + smoothing))
        gain += np.log(_mismatch(control[frame.inside]) / _mismatch(sharp))
    return float(gain)


def _energy(image: Floats) -> Floats:
    down, across = gradients(image)
    return (down * down + across * across)[4:-4, 4:-4] + np.float32(1e-12)


def _density(image: Floats) -> float:
    """The l1 norm of the gradients over their l2 norm."""
    energy = _energy(image)
    return float(np.sqrt(energy).mean() / np.sqrt(energy.mean()))


def _mismatch(image: Floats) -> float:
    energy = _energy(image)
    return float(energy.sum() / (energy / compose_across_scales(image).mismatch[4:-4, 4:-4]).sum())
