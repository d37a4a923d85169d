"""Fits the kernel to the strong edges of one level (eq. 2).

Each round estimates a sharp image and fits the kernel to it. The sharp image is drawn towards
patches of its own reduced copy, and an L0 gradient prior then keeps only its strong edges. The fit
weights each edge by how well it recurs across scales.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from ...common.threads import kernel
from ...optics.fourier import Observation, gradients, gradients_adjoint
from ...optics.patches import Floats
from ...optics.spectra import Spectrum, image_of, spectrum_of
from . import kernels
from .recurrence import compose_across_scales

SMOOTHING, NOISE_SMOOTHING = 0.006, 0.1  # of the first, linear estimate of the sharp image
RECURRENCE_WEIGHT = 0.01  # lambda 1 in eq. 2
RIDGE, CURVATURE = 0.02, 0.004  # lambda 2, and the same penalty on the kernel's curvature
NOISE_CURVATURE = 0.15  # like `NOISE_SMOOTHING`, it is times the noise over the squared gradient
STIFFEST = 20
LEAST_MISMATCH = 0.03  # keeps a perfect match from getting all the weight
_DIRECTIONS = 12


class Level(NamedTuple):
    """A window of the grey image at one scale, and the value at which it is clipped."""

    image: Floats
    noise: float
    ceiling: float


def fit_to_edges(
    level: Level,
    blur: Floats,
    check: Callable[[], None],
    *,
    rounds: int,
    edge_cost: float,
    variance_share: float,
    recurrence: bool,
) -> Floats:
    """A better kernel of the same size. `edge_cost` is in mean squared gradients."""
    energy = textured_energy(level.image) + 1e-12
    noisiness = level.noise**2 / energy
    smoothing = SMOOTHING + NOISE_SMOOTHING * noisiness
    curvature = CURVATURE + NOISE_CURVATURE * noisiness
    frame = Observation(level.image, blur, ceiling=level.ceiling)
    sharp = frame.solve(None, smoothing * frame.roughness, 8)
    weights = (~frame.unknown).astype(np.float32)
    if recurrence:
        composed, mismatch = compose_across_scales(sharp)
        weights /= mismatch + LEAST_MISMATCH
    weights = _balanced(weights, sharp)
    for turn in range(rounds):
        check()
        if turn:
            frame.set_blur(blur)
            sharp = frame.solve(None, smoothing * frame.roughness, 2)
        if recurrence:
            sharp = frame.solve(composed, RECURRENCE_WEIGHT * frame.roughness, 0)
        edges = _l0_restore(frame, sharp, edge_cost * energy, smoothing)
        power, cross = _equations(frame, edges, weights, variance_share)
        power += (RIDGE + curvature * frame.roughness**2) * power.mean()
        blur = kernels.fit(power, cross, frame.shape, blur)
    return blur


def textured_energy(image: Floats) -> float:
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
    gathered = np.empty_like(image)
    above, downs = np.zeros(width, np.float32), np.zeros(width, np.float32)
    acrosses, limit = np.empty(width + 1, np.float32), np.float32(least)
    for row in range(-1, height):  # the last row first, since it lies above the first
        line, below, target = image[row], image[(row + 1) % height], gathered[row]
        for column in range(width - 1):
            acrosses[column + 1] = line[column + 1] - line[column]
        acrosses[width] = line[0] - line[width - 1]
        above, downs = downs, above
        for column in range(width):
            down, across = below[column] - line[column], acrosses[column + 1]
            kept = np.float32(down * down + across * across > limit)
            downs[column], acrosses[column + 1] = kept * down, kept * across
        acrosses[0] = acrosses[width]
        for column in range(width):
            target[column] = above[column] - downs[column] + acrosses[column] - acrosses[column + 1]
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
