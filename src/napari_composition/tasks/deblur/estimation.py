"""Finds the blur kernel of one grey image, coarse to fine (eq. 2).

Each round estimates a sharp image and fits the kernel to it. The sharp image starts from the
collage of cross-scale patches, and a gradient prior then keeps only its strong edges. The fit
counts each edge by how well it recurs across scales, as those that do can be trusted.
"""

from collections.abc import Callable

import cv2
import numpy as np
from scipy import fft

from ...common.threads import kernel
from ...optics.fourier import Observation, gradients, gradients_adjoint, shrink
from ...optics.patches import Floats, most_textured_window
from . import kernels
from .recurrence import compose_across_scales

WINDOW = 576  # each level is estimated on this many pixels each way, at most
LEVEL_SCALE = 0.75
COARSEST_SIDE = 48
ROUNDS, LAST_ROUNDS, ROUNDS_PER_SEARCH = 5, 10, 5
SMOOTHING = 0.006  # of the first, linear estimate of the sharp image
COLLAGE_WEIGHT = 0.01  # lambda 1
RIDGE, ROUGHNESS = 0.02, 0.004  # lambda 2, and the same on the kernel's curvature
EDGE_COST_COARSE, EDGE_COST_FINE = 1.4, 0.55  # in mean squared gradients
FINE_LEVELS = 5  # over which the coarse weights turn into the fine ones
DOUBT = 0.2  # how much of the misfit is put down to the sharp image's variance
FAINT = 0.04  # of the kernel's peak
LEAST_MISMATCH = 0.03
_DIRECTIONS = 12


def estimate(
    image: Floats, ceiling: float, check: Callable[[], None], *, recurrence: bool, skip: int = 0
) -> list[Floats]:
    """The kernel after each level. The last is at full size. `skip` leaves out coarse levels."""
    levels = int(np.log(COARSEST_SIDE / min(image.shape)) / np.log(LEVEL_SCALE))
    blur = np.pad(kernels.IDENTITY, 2)
    history: list[Floats] = []
    spectrum = fft.dctn(image, norm="forward")
    for level in range(max(0, levels - skip), -1, -1):
        if history:
            blur = kernels.trim(kernels.enlarge(blur, 1 / LEVEL_SCALE), FAINT, margin=2)
        small = shrink(image, LEVEL_SCALE**level, spectrum)
        small = small[most_textured_window(small, WINDOW)]
        # The edges in a window cannot tell a kernel that is nearly as large.
        if max(blur.shape) < min(min(small.shape) / 2, WINDOW / 4):
            blur = _refine(small, blur, level, ceiling, check, recurrence)
        history.append(blur := kernels.trim(blur, FAINT, margin=1))
    return history


def _refine(
    image: Floats,
    blur: Floats,
    level: int,
    ceiling: float,
    check: Callable[[], None],
    recurrence: bool,
) -> Floats:
    fineness = max(0.0, 1 - level / FINE_LEVELS)
    edge_cost = EDGE_COST_COARSE * (EDGE_COST_FINE / EDGE_COST_COARSE) ** fineness
    edge_cost *= _textured_energy(image)
    frame = Observation(image, blur, ceiling=ceiling)
    for turn in range(ROUNDS if level else LAST_ROUNDS):
        check()
        frame.set_blur(blur)
        sharp = frame.solve(None, SMOOTHING * frame.roughness, 2 if turn else 8)
        if turn % ROUNDS_PER_SEARCH == 0:
            trust = (~frame.unknown).astype(np.float32)
            if recurrence:
                collage, mismatch = compose_across_scales(sharp)
                trust /= mismatch + LEAST_MISMATCH
            trust = _balanced(trust, sharp)
        if recurrence:
            sharp = frame.solve(collage, COLLAGE_WEIGHT * frame.roughness, 0)
        cost = edge_cost * (0.5 if turn >= ROUNDS else 1)  # the last rounds take in fainter edges
        blur = _refit(frame, _l0_restore(frame, sharp, cost), trust, blur, fineness)
    return blur


def _textured_energy(image: Floats) -> float:
    """The mean squared gradient, not thinned out by an empty background."""
    down, across = np.diff(image, axis=0)[:, 1:], np.diff(image, axis=1)[1:]
    energy = cv2.blur(down * down + across * across, (min(image.shape) // 6,) * 2)
    return max(float(energy.mean()), 0.5 * float(np.average(energy, weights=energy + 1e-20)))


def _balanced(trust: Floats, sharp: Floats) -> Floats:
    """Give every direction of edge the same say: an edge tells nothing of blur along itself."""
    down, across = gradients(cv2.GaussianBlur(sharp, (0, 0), 1))
    energy = down * down + across * across
    angle = np.arctan2(down, across) * (_DIRECTIONS / np.pi)
    direction = (angle + _DIRECTIONS + 0.5).astype(np.intp) % _DIRECTIONS
    totals = np.bincount(direction.ravel(), (energy * trust).ravel(), _DIRECTIONS)
    totals += 0.02 * totals.mean() + 1e-12
    trust = cv2.GaussianBlur(trust / totals.astype(np.float32)[direction], (0, 0), 1.5)
    return trust * float(energy.sum() / ((energy * trust).sum() + 1e-12))


def _l0_restore(frame: Observation, sharp: Floats, edge_cost: float) -> Floats:
    """Fit the observation with few non-zero gradients, by half-quadratic splitting."""
    data = frame.transfer.conj() * fft.rfft2(frame.observed)
    for stiffness in (SMOOTHING * 3**step for step in range(8)):
        edges = fft.rfft2(strong_edges_adjoint(sharp, edge_cost / stiffness))
        gain = 1 / (frame.power + stiffness * frame.roughness)
        sharp = frame.image((data + stiffness * edges) * gain)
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


def _refit(
    frame: Observation, sharp: Floats, trust: Floats, blur: Floats, fineness: float
) -> Floats:
    """The kernel whose misfit is uncorrelated with the trusted edges."""
    slopes, root = gradients(sharp), np.sqrt(trust)
    misfit = fft.rfft2(frame.observed) - frame.transfer * fft.rfft2(sharp)
    power = np.abs(fft.rfft2(slopes[0] * root)) ** 2 + np.abs(fft.rfft2(slopes[1] * root)) ** 2
    edges = fft.rfft2(gradients_adjoint(slopes[0] * trust, slopes[1] * trust))
    cross = edges.conj() * misfit + power * frame.transfer
    # Where the kernel passes little, the sharp image is a guess: add its variance, as in EM.
    unexplained = float(np.mean(np.abs(misfit) ** 2 * frame.roughness)) * frame.roughness
    power += DOUBT * fineness * unexplained / (frame.power + 0.05 * frame.roughness)
    power += (RIDGE + ROUGHNESS * frame.roughness**2) * power.mean()
    return kernels.fit(power, cross, frame.shape, blur)
