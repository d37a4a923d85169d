"""Finds the blur kernel of one grey image, coarse to fine (eq. 2).

Each round estimates a sharp image and fits the kernel to it. The sharp image is drawn towards
patches of its own reduced copy, and an L0 gradient prior then keeps only its strong edges. The fit
weights each edge by how well it recurs across scales.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from ...common.threads import kernel
from ...common.weights import read_weights
from ...optics.denoise import noise_level
from ...optics.denoising import denoised
from ...optics.fourier import Observation, gradients, gradients_adjoint, shrink
from ...optics.inversion import NOISY
from ...optics.patches import Floats, most_textured_window
from ...optics.spectra import Spectrum, image_of, spectrum_of
from . import kernels
from .recurrence import compose_across_scales

WINDOW = 576  # each level is estimated on this many pixels each way, at most
LEVEL_SCALE = 0.75
COARSEST_SIDE = 48
ROUNDS, LAST_ROUNDS, ROUNDS_PER_SEARCH = 5, 10, 5
SMOOTHING, NOISE_SMOOTHING = 0.006, 0.1  # of the first, linear estimate of the sharp image
RECURRENCE_WEIGHT = 0.01  # lambda 1 in eq. 2
RIDGE, CURVATURE = 0.02, 0.004  # lambda 2, and the same penalty on the kernel's curvature
NOISE_CURVATURE = 0.15  # like `NOISE_SMOOTHING`, it is times the noise over the squared gradient
STIFFEST = 20
COARSE_EDGE_COST = 1.4  # of keeping an edge, in mean squared gradients
FINE_LEVELS = 5  # over which the coarse weights turn into the fine ones
FAINT = 0.04  # of the kernel's peak: anything fainter is cut off
LEAST_MISMATCH = 0.03  # keeps a perfect match from getting all the weight
_DIRECTIONS = 12


@dataclass(frozen=True)
class DeblurWeights:
    """The numbers that `benchmarks/fit.py deblur` fits."""

    edge_cost: float  # at full size
    variance_share: float  # how much of the misfit is put down to the sharp image's variance


WEIGHTS = read_weights(DeblurWeights, __package__)


def estimate(
    image: Floats,
    ceiling: float,
    check: Callable[[], None],
    *,
    recurrence: bool,
    skip: int = 0,
    fitted: DeblurWeights = WEIGHTS,
) -> list[Floats]:
    """The kernel after each level. The last is at full size.

    `skip` leaves out that many coarse levels, or adds some if it is negative.
    """
    levels = int(np.log(COARSEST_SIDE / min(image.shape)) / np.log(LEVEL_SCALE))
    blur = np.pad(kernels.IDENTITY, 2)
    history: list[Floats] = []
    spectrum = fft.dctn(image, norm="forward")
    noise = noise_level(image)
    for level in range(max(0, levels - skip), -1, -1):
        if history:
            blur = kernels.trim(kernels.enlarge(blur, 1 / LEVEL_SCALE), FAINT, margin=2)
        small = shrink(image, LEVEL_SCALE**level, spectrum)
        small = small[most_textured_window(small, WINDOW)]
        if noise * LEVEL_SCALE**level > NOISY:
            small = denoised(small, check=check)
        # A window has too few edges to fit a kernel that is nearly as large as itself.
        if max(blur.shape) < min(min(small.shape) / 2, WINDOW / 4):
            blur = _refine(
                small, blur, level, noise * LEVEL_SCALE**level, ceiling, check, recurrence, fitted
            )
        history.append(blur := kernels.trim(blur, FAINT, margin=1))
    return history


def _refine(
    image: Floats,
    blur: Floats,
    level: int,
    noise: float,
    ceiling: float,
    check: Callable[[], None],
    recurrence: bool,
    fitted: DeblurWeights,
) -> Floats:
    fineness = max(0.0, 1 - level / FINE_LEVELS)
    edge_cost = COARSE_EDGE_COST * (fitted.edge_cost / COARSE_EDGE_COST) ** fineness
    energy = _textured_energy(image) + 1e-12
    noisiness = noise**2 / energy
    edge_cost *= energy
    smoothing = SMOOTHING + NOISE_SMOOTHING * noisiness
    curvature = CURVATURE + NOISE_CURVATURE * noisiness
    frame = Observation(image, blur, ceiling=ceiling)
    for turn in range(ROUNDS if level else LAST_ROUNDS):
        check()
        frame.set_blur(blur)
        sharp = frame.solve(None, smoothing * frame.roughness, 2 if turn else 8)
        if turn % ROUNDS_PER_SEARCH == 0:
            weights = (~frame.unknown).astype(np.float32)
            if recurrence:
                composed, mismatch = compose_across_scales(sharp)
                weights /= mismatch + LEAST_MISMATCH
            weights = _balanced(weights, sharp)
        if recurrence:
            sharp = frame.solve(composed, RECURRENCE_WEIGHT * frame.roughness, 0)
        cost = edge_cost * (0.5 if turn >= ROUNDS else 1)  # the last rounds take in fainter edges
        edges = _l0_restore(frame, sharp, cost, smoothing)
        power, cross = _equations(frame, edges, weights, fineness * fitted.variance_share)
        power += (RIDGE + curvature * frame.roughness**2) * power.mean()
        blur = kernels.fit(power, cross, frame.shape, blur)
    return blur


def _textured_energy(image: Floats) -> float:
    """The mean squared gradient, with little weight on an empty background."""
    down, across = np.diff(image, axis=0)[:, 1:], np.diff(image, axis=1)[1:]
    energy = cv2.blur(down * down + across * across, (min(image.shape) // 6,) * 2)
    return max(float(energy.mean()), 0.5 * float(np.average(energy, weights=energy + 1e-20)))


def _balanced(weights: Floats, sharp: Floats) -> Floats:
    """Give each edge direction the same total weight: an edge shows only the blur across it."""
    down, across = gradients(cv2.GaussianBlur(sharp, (0, 0), 1))
    energy = down * down + across * across
    angle = np.arctan2(down, across) * (_DIRECTIONS / np.pi)
    direction = (angle + _DIRECTIONS + 0.5).astype(np.intp) % _DIRECTIONS
    totals = np.bincount(direction.ravel(), (energy * weights).ravel(), _DIRECTIONS)
    totals += 0.02 * totals.mean() + 1e-12
    weights = cv2.GaussianBlur(weights / totals.astype(np.float32)[direction], (0, 0), 1.5)
    return weights * float(energy.sum() / ((energy * weights).sum() + 1e-12))


def _l0_restore(frame: Observation, sharp: Floats, edge_cost: float, smoothing: float) -> Floats:
    """Fit the observation with few non-zero gradients, by half-quadratic splitting."""
    data = frame.transfer.conj() * spectrum_of(frame.observed)
    for stiffness in (
        3 ** np.arange(np.log(smoothing) / np.log(3), np.log(STIFFEST) / np.log(3))
    ).tolist():
        edges = spectrum_of(strong_edges_adjoint(sharp, edge_cost / stiffness))
        gain = 1 / (frame.power + stiffness * frame.roughness)
        sharp = image_of((data + stiffness * edges) * gain)
    return sharp


@kernel
def strong_edges_adjoint(image: Floats, least: float) -> Floats:
    """`gradients_adjoint` of those `gradients` whose squared length is above `least`."""
    height, width = image.shape
    gathered = np.zeros_like(image)
    for row in range(height):
        below = (row + 1) % height
        for column in range(width):
            right = column + 1 if column + 1 < width else 0
            down = image[below, column] - image[row, column]
            across = image[row, right] - image[row, column]
            if down * down + across * across > least:
                gathered[row, column] -= down + across
                gathered[below, column] += down
                gathered[row, right] += across
    return gathered


def _equations(
    frame: Observation, sharp: Floats, weights: Floats, variance_share: float
) -> tuple[Floats, Spectrum]:
    """The normal equations of the kernel whose misfit is uncorrelated with the weighted edges."""
    slopes, root = gradients(sharp), np.sqrt(weights)
    misfit = spectrum_of(frame.observed) - frame.transfer * spectrum_of(sharp)
    power = np.abs(spectrum_of(slopes[0] * root)) ** 2 + np.abs(spectrum_of(slopes[1] * root)) ** 2
    edges = spectrum_of(gradients_adjoint(slopes[0] * weights, slopes[1] * weights))
    cross = edges.conj() * misfit + power * frame.transfer
    # Where the kernel passes little, the sharp image is a guess: add its variance, as in EM.
    unexplained = float(np.mean(np.abs(misfit) ** 2 * frame.roughness)) * frame.roughness
    power += variance_share * unexplained / (frame.power + 0.05 * frame.roughness)
    return power, cross
