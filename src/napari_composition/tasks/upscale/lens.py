"""The super-resolution kernel: the one under which patches recur best across scales.

It is taken to be an elliptical Gaussian, whose three numbers few patches are enough to fix.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from ...optics.fourier import gradient_energy
from ...optics.patches import Floats, cut, grid, lengths
from ...optics.search import PatchTree

TYPICAL = 1.5 * np.eye(2)  # a covariance at factor 2, in pixels of the enlarged image
NARROWEST, WIDEST = 0.3, 6.0
WINDOW = 512
_SIDE, _NEIGHBOURS, _QUERIES, _ROUNDS = 5, 3, 5000, 8
_FLAT = 0.02
_SLACK = 2  # a scene may be crisper than is usual
_ELONGATION, _LEAST_ELONGATION = 12, 0.2  # of variances beyond the narrowest: a ratio, and a sum
# Halving keeps the mean squared gradient of a texture that recurs across scales, and doubles that
# of lone edges. The kernel is trusted between the inner two ratios, and not beyond the outer two.
_KEPT_GRADIENT = (0.55, 0.8, 2.2, 2.4)
# How an image changes with each entry of its blur's covariance.
_DERIVATIVES = (
    np.array([[0.5], [-1], [0.5]]),
    np.array([[0.5, -1, 0.5]]),
    np.outer([1, 0, -1], [1, 0, -1]) / 4,
)


def gaussian(covariance: NDArray, factor: int) -> Floats:
    """The kernel for `convolve(high, kernel)[::factor, ::factor]`, given its shape at factor 2.

    It lies off centre, so that a small pixel's middle is that of the large ones it covers.
    """
    # It turns the lens's blur into one that is `factor` times as wide, and variances add.
    covariance = covariance * (factor**2 - 1) / 3
    radius = int(np.ceil(3 * np.sqrt(covariance.diagonal().max()) + (factor - 1) / 2))
    places = np.indices((2 * radius + 1,) * 2).reshape(2, -1) - radius + (factor - 1) / 2
    weights = np.exp(-0.5 * (places * np.linalg.solve(covariance, places)).sum(0))
    return (weights / weights.sum()).reshape(2 * radius + 1, -1).astype(np.float32)


def mean_variance(blur: Floats, factor: int) -> float:
    """That of the covariance from which `gaussian` made this kernel."""
    places = np.indices(blur.shape).reshape(2, -1)
    return float(np.cov(places, aweights=blur.ravel(), ddof=0).trace() / 2 * 3 / (factor**2 - 1))


def reduce(image: Floats, blur: Floats, factor: int) -> Floats:
    """Convolve, and keep every `factor`-th pixel."""
    return cv2.filter2D(image, -1, blur[::-1, ::-1].copy())[::factor, ::factor].copy()


def estimate_covariance(
    image: Floats, check: Callable[[], None], widening: float, *, was_noisy: bool = False
) -> NDArray:
    """Reduce the image, match its patches there, and refit the kernel to the matches; repeat."""
    queries, _ = cut(image, grid(image.shape, _SIDE), _SIDE)
    contrast = lengths(queries)
    queries = queries[contrast >= np.quantile(contrast, 0.8)]
    queries = queries[:: 1 + len(queries) // _QUERIES]
    # Any imperfect match fits better when smoothed. The image's own scale shows by how much.
    chance = _missing_blur(queries, image[::-1, ::-1].copy(), step=2)
    covariance = TYPICAL
    for _ in range(_ROUNDS):
        check()
        missing = _missing_blur(queries, reduce(image, gaussian(covariance, 2), 2), step=1) - chance
        # A variance is 4 times larger before the reduction. Twice that speeds up the slow descent.
        variances, axes = np.linalg.eigh(covariance + 8 * missing)
        covariance = axes * variances.clip(NARROWEST, WIDEST) @ axes.T
    # A blurred scene is partly taken for a smooth one, so wide kernels come out too narrow.
    variances = variances.clip(NARROWEST, WIDEST)
    variances *= np.interp(variances, (0.55, 1.1), (1, widening))
    excess = np.minimum(variances, _widest(image, axes)) - NARROWEST
    # If the image is crisp in one direction, it is the scene that is smooth in the other.
    if not was_noisy:  # what is left of noise looks crisp too
        excess = excess.clip(max=_ELONGATION * excess.min() + _LEAST_ELONGATION)
    excess *= _trust(image, axes * (NARROWEST + excess) @ axes.T)
    return axes * (NARROWEST + excess) @ axes.T


def _trust(image: Floats, covariance: NDArray) -> float:
    """From 0 to 1: whether the image, halved with this kernel, is as crisp as it was.

    A regular pattern has one size, and its halved copy fits only when blurred away. A smooth scene
    stays steeper under any kernel. Both widen the estimate, which is far worse than narrowing it.
    """
    halved = reduce(image, gaussian(covariance, 2), 2)
    kept = gradient_energy(halved) / (gradient_energy(image) + 1e-30)
    return float(np.interp(kept, _KEPT_GRADIENT, (0, 1, 1, 0)))


def _widest(image: Floats, axes: NDArray) -> NDArray:
    """Along each axis, the most variance that the image's strongest edges allow.

    Letters and other things of one size do not recur across scales, and fit any kernel. But a
    Gaussian of variance v gives neighbouring differences a correlation of about exp(-1 / v).
    """
    limits = []
    for lines in (image, image.T):
        steps = np.diff(lines.astype(float), axis=0)
        energy = (steps[1:] ** 2 + steps[:-1] ** 2) / 2
        weights = cv2.blur(energy, (7, 7))  # so that noise hardly counts
        correlation = np.vdot(weights, steps[1:] * steps[:-1]) / (np.vdot(weights, energy) + 1e-30)
        limits.append(NARROWEST - _SLACK / np.log(np.clip(correlation, 1e-9, 0.99)))
    return np.array(limits) @ axes**2


def _missing_blur(queries: Floats, source: Floats, step: int) -> NDArray:
    """The covariance of the blur that would make `source`'s patches fit the queries best."""
    corners = grid(source.shape, _SIDE, step)
    pool, _ = cut(source, corners, _SIDE)
    pool_contrast, contrast = (lengths(patches)[:, None] + _FLAT for patches in (pool, queries))
    found, distances = PatchTree(pool / pool_contrast).nearest(queries / contrast, _NEIGHBOURS, 3)
    weights = (np.sqrt(contrast) / (distances + np.median(distances) + 1e-6)).reshape(-1, 1)
    found = found.ravel()
    changes = [source, *(cv2.filter2D(source, -1, change) for change in _DERIVATIVES)]
    scale = weights / pool_contrast[found]
    design = np.stack([(cut(c, corners[found], _SIDE)[0] * scale).ravel() for c in changes])
    target = ((queries / contrast).repeat(_NEIGHBOURS, 0) * weights).ravel()
    gain, down, across, skew = np.linalg.lstsq(design @ design.T, design @ target)[0]
    return np.array([[down, skew], [skew, across]]) / max(gain, 0.1)
