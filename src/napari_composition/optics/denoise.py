"""How noisy an image is, and the sparse patch prior that the non-blind step rests on."""

from functools import cache

import numpy as np
from scipy import fft

from ..common.threads import kernel
from .patches import Floats, PatchAverage, cut, grid

_SIDE = 6
_BATCH = 1024  # patches that stay in the cache
_NOISE_SIDE = 8
_NOISE_PATCHES = 40_000


@cache
def cosines(side: int) -> Floats:
    """The two-dimensional DCT basis, one pattern a column, without the constant one."""
    line = fft.dct(np.eye(side), norm="ortho", axis=0)
    return np.ascontiguousarray(np.kron(line, line)[1:].T, np.float32)


def noise_level(image: Floats) -> float:
    """The noise's standard deviation, from the finest patterns in the flatter patches."""
    step = max(4, round(np.sqrt(image.size / _NOISE_PATCHES)))
    patches, _ = cut(image, grid(image.shape, _NOISE_SIDE, step), _NOISE_SIDE)
    energy = (patches @ cosines(_NOISE_SIDE)) ** 2
    order = np.indices((_NOISE_SIDE, _NOISE_SIDE)).sum(0).ravel()[1:]
    coarse = energy[:, order < 9].sum(1)
    varied = coarse > 1e-10  # clipped and padded areas hold no noise
    if not varied.any():
        return 0.0
    flat = varied & (coarse <= np.median(coarse[varied]))
    return float(np.sqrt(np.median(energy[flat][:, order >= 10].mean(0))))


def denoise(image: Floats, threshold: Floats | float, phase: int = 0) -> Floats:
    """Drop from each patch the patterns that are weaker than `threshold` at its middle.

    Every second patch is used. `phase` picks which, so that repeated calls leave no grid.
    """
    basis = np.pad(cosines(_SIDE), [(0, 0), (0, 1)])  # to a multiple of four patterns
    back, pasted = basis.T.copy(), PatchAverage(image.shape, _SIDE)
    corners = grid(image.shape, _SIDE, 2, offset=phase % 2)
    middles = corners + _SIDE // 2 * (image.shape[1] + 1)
    limits = np.broadcast_to(threshold, image.shape).ravel()[middles].astype(np.float32)
    limits = np.square(np.square(limits)) + np.float32(1e-30)
    for start in range(0, len(corners), _BATCH):
        batch = corners[start : start + _BATCH]
        patches, means = cut(image, batch, _SIDE)
        strengths = patches @ basis
        sparsity = _shrink(strengths, limits[start : start + _BATCH])
        pasted.paste(batch, strengths @ back, means, sparsity)
    return pasted.average(image)


@kernel
def _shrink(strengths: Floats, limits: Floats) -> Floats:
    """In place. Returns each patch's weight, which is higher the fewer patterns it keeps."""
    weights, kept = np.empty(len(strengths), np.float32), np.empty(strengths.shape[1], np.float32)
    for i in range(len(strengths)):
        patch, limit, count = strengths[i], limits[i], np.float32(1)
        for j in range(len(kept)):
            power = patch[j] * patch[j]
            share = power * power / (power * power + limit)
            patch[j], kept[j] = patch[j] * share, share * share
        for j in range(0, len(kept), 4):
            count += (kept[j] + kept[j + 1]) + (kept[j + 2] + kept[j + 3])
        weights[i] = 1 / count
    return weights
