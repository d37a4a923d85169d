"""Undoes a known blur in one tile, and a known subsampling with it."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.pixels import resize
from .denoise import denoise
from .fourier import Observation, gradient_energy
from .groups import LIKES, Pass, filter_groups
from .likes import LEAST_SIDE
from .neighbours import Neighbours
from .patches import Floats
from .saturation import separate_lights
from .tone import BENT_BLACK, bending_error, bent, light_of, straightened

KERNEL_ERROR = 0.006  # its variance, as a share of the mean squared gradient
CAMERA_ERROR = 0.03  # the same for a photograph, whose tone curve is only roughly known
SCHEDULE = np.geomspace(12, 1.2, 8).tolist()  # the denoiser's strength, in noise levels
GROUPED = 2  # the last steps, in which each patch is filtered together with its likes
NOISY = 0.018  # of the contrast: with less noise, filtering by likes gains too little for its time
_THRESHOLDS = (2, 3, 3)  # in noise levels, for the brightness and the colours
_SOFTENING = 15  # pixels, for a noise of 1
# Brightness and two differences of colour, in which a picture has little detail.
_MIXING = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], "f4")


def invert(
    observed: Floats,
    blur: Floats,
    noise: Floats | float,
    ceiling: float,
    check: Callable[[], None],
    *,
    factor: int = 1,
    is_curved: bool = False,
    hidden: NDArray | None = None,
) -> Floats:
    """Alternate between agreeing with the observation and denoising, ever more gently.

    `observed` is grey or RGB, and `noise` its standard deviation, which may vary over the image.
    If it `is_curved`, it was the light that was blurred, and the light is what comes back.
    `hidden` pixels were not observed.
    """
    planes = np.ascontiguousarray(np.moveaxis(np.atleast_3d(observed), -1, 0))
    mixing = _MIXING if len(planes) == 3 else np.ones((1, 1), np.float32)
    grey, back = np.tensordot(mixing[0], planes, 1), np.linalg.inv(mixing)
    if is_curved:
        planes, ceiling = light_of(planes), float(light_of(np.array(ceiling)))
    frames = [Observation(plane, blur, factor=factor, ceiling=ceiling) for plane in planes]
    if hidden is not None:
        for frame in frames:
            frame.forget(hidden)
    lights = separate_lights(frames, ceiling, check)
    if is_curved:
        for frame in frames:
            frame.observed, frame.least = bent(frame.observed), bent(frame.least)

    first = frames[0]
    size = (len(grey) * factor, grey.shape[1] * factor)
    noises = first.padded(resize(np.atleast_2d(np.float32(noise)), size))
    typical = float(np.sqrt(np.mean(np.square(noise))))
    # An error in the kernel acts as noise with the image's own spectrum. Allowing for it at the
    # low frequencies, where that is strongest, is what keeps ripples away from edges.
    error = (CAMERA_ERROR if is_curved else KERNEL_ERROR) * gradient_energy(grey) / typical**2
    penalty = 1 + error / (first.roughness + 0.0125)
    smoothing = 200 * typical**2 * penalty * first.roughness
    sharp = [frame.solve(None, smoothing, 20) for frame in frames]
    penalty *= 0.3 + 0.1 * first.roughness
    errors = [np.zeros_like(first.observed)] * len(frames)
    is_grouped = typical > NOISY and min(first.shape) >= LEAST_SIDE
    for step, level in enumerate(SCHEDULE):
        check()
        noisy = np.tensordot(mixing, sharp, 1)
        clean = [
            denoise(part, _THRESHOLDS[at] * level * noises, step) for at, part in enumerate(noisy)
        ]
        if is_grouped and step >= len(SCHEDULE) - GROUPED:
            clean[0] = _with_likes(noisy[0], clean[0], 1.4 * level * noises, step, check)
        for at, (frame, guess) in enumerate(zip(frames, np.tensordot(back, clean, 1), strict=True)):
            # Under strong noise, the finest detail is invented, and shows the patches as blocks.
            guess = cv2.GaussianBlur(guess, (3, 3), min(_SOFTENING * typical, 0.8))
            if is_curved:
                guess = np.maximum(guess, BENT_BLACK)
                before, errors[at] = errors[at], bending_error(guess, frame.transfer)
                frame.add(errors[at] - before)
            sharp[at] = frame.solve(guess, penalty / level**2, 2)
    restored = [
        ((straightened(plane) if is_curved else plane) + light)[first.inside]
        for plane, light in zip(sharp, lights, strict=True)
    ]
    return np.dstack(restored) if observed.ndim == 3 else restored[0]


def _with_likes(
    noisy: Floats, guide: Floats, noise: Floats, step: int, check: Callable[[], None]
) -> Floats:
    level = cv2.blur(guide, (15, 15))  # or dividing by an uneven noise would draw edges
    noisy, guide = (((at - level) / noise)[None, None] for at in (noisy, guide))
    each = Pass(7, step % 2 * 3, LIKES, 32.0, mixes_pixels=True)
    clean, _ = filter_groups(noisy, guide, each, Neighbours(guide[0], [()]), check)
    return level + noise * clean[0, 0]
