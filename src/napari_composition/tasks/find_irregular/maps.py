"""Puts costs on one scale: 0 is an ordinary place, and 1 the worst place of a regular image."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...images.pixels import resize
from .compose import Costs
from .settings import Maps

_RINGS = 3  # the rim, the cells next to it, and all others
# Differences in cost below these are noise, however alike the references are.
_LEAST_ERROR, _LEAST_RATIO, _LEAST_PEAK = 150.0, 0.3, 0.25


def calibrate(job: Job, settings: Maps, costs: list[Costs]) -> list[NDArray[np.float32]]:
    """For each image, on the finest cue's grid: the worst of what the cues say."""
    scales = job.map(lambda cue: _scale(costs[cue], settings), len(costs), share=0.5)

    def work(index: int) -> NDArray[np.float32]:
        grids = [
            one.composer.cue.weights.weight * scale(one.grids[index])
            for scale, one in zip(scales, costs, strict=True)
        ]
        fine, *coarser = (resize(grid, grids[0].shape).clip(0) for grid in grids)
        # Coarse cues say how bad a fault is, but spill far beyond it. The fine one says where.
        guide = cv2.GaussianBlur(fine, (0, 0), 1) + 0.3
        for grid in coarser:
            sharp = grid * grid * guide
            fine = np.maximum(fine, sharp * (grid.max() / max(sharp.max(), 1e-9)))
        return fine

    return job.map(work, costs[0].composer.count, share=0.5)


def _scale(costs: Costs, settings: Maps) -> Callable[[NDArray], NDArray[np.float32]]:
    references, cue = costs.grids[costs.composer.count :], costs.composer.cue
    least = _LEAST_RATIO if cue.is_relative else _LEAST_ERROR

    def smoothed(grid: NDArray) -> NDArray[np.float32]:
        weighted = (grid * np.where(_rings(grid), 1, settings.border)).astype(np.float32)
        return cv2.GaussianBlur(weighted, (0, 0), max(cue.weights.blur * settings.smoothing, 0.01))

    def by_itself(grid: NDArray) -> NDArray[np.float32]:
        return (
            smoothed(_standardiser([grid], 0.9, least / cue.weights.peak)(grid)) / cue.weights.peak
        )

    if not references:
        return by_itself
    standard = _standardiser(references, 0.99, least)
    peaks = sorted(smoothed(standard(grid)).max() for grid in references)  # to add in one order
    peak = max(float(np.mean(peaks)), _LEAST_PEAK)
    return lambda grid: smoothed(standard(grid)) / peak


def _standardiser(grids: list[NDArray], upper: float, least: float) -> Callable[[NDArray], NDArray]:
    """Takes the grids' median to 0 and their `upper` quantile to 1, for each ring by itself."""
    values = np.concatenate([grid.ravel() for grid in grids])
    rings = np.concatenate([_rings(grid).ravel() for grid in grids])
    middle, high = np.transpose([
        np.quantile(values[rings == min(ring, rings.max())], [0.5, upper]) for ring in range(_RINGS)
    ])  # fmt: skip
    spread = np.maximum(high - middle, least)
    return lambda grid: (grid - middle[_rings(grid)]) / spread[_rings(grid)]


def _rings(grid: NDArray) -> NDArray[np.intp]:
    down, across = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in grid.shape)
    return np.minimum.outer(down, across).clip(max=_RINGS - 1)
