"""Puts costs on one scale: 0 is an ordinary place, and 1 the worst place of a regular image."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...images.pixels import resize
from .compose import Costs
from .cues import Cue
from .learnt import Standing
from .settings import Maps

_RINGS = 3  # the rim, the cells next to it, and all others
# Differences in cost below these are noise, however alike the references are.
_LEAST_ERROR, _LEAST_RATIO, _LEAST_PEAK = 150.0, 0.3, 0.25
_PAIR_RATIO = 1.2  # the spread that three or more references usually show
_UPPER, _UPPER_AMONG_FAULTS = 0.99, 0.97  # the quantile of the costs that sets their scale
_ODD = 2.0  # times the median score


@dataclass(frozen=True)
class Irregularity:
    grids: list[NDArray[np.float32]]  # for each image, on the finest cue's grid
    regular: NDArray[np.float64]  # the scores of the references, each composed from the others


def calibrate(job: Job, settings: Maps, costs: list[Costs]) -> Irregularity:
    roster = costs[0].composer.roster
    # Approved images set no standard, since users approve just those that raised a false alarm.
    standings = np.array(roster.standings)
    given = np.flatnonzero(standings != Standing.APPROVED)
    regular, is_examined = roster.count + given, standings[given] == Standing.EXAMINED
    # Where a folder is its own reference, the odd ones out must not set the standard.
    if is_examined.any():
        draw = _drawer(settings, costs, regular, _UPPER_AMONG_FAULTS)
        scores = np.array(job.map(lambda at: draw(regular[at]).max(), len(regular), share=0))
        regular = regular[~(is_examined & (scores > _ODD * np.median(scores)))]
    draw = job.call(lambda: _drawer(settings, costs, regular, _UPPER))
    grids = job.map(draw, len(roster.sources))
    scores = np.array([grids[at].max() for at in regular], float)
    usual = max(float(np.sort(scores).mean()), 1) if len(scores) > 1 else 1  # the worst of all cues
    return Irregularity([grid / usual for grid in grids[: roster.count]], scores / usual)


def _drawer(
    settings: Maps, costs: list[Costs], standard: NDArray, upper: float
) -> Callable[[int], NDArray[np.float32]]:
    """At each place, the worst of what the cues say, on the scale of the `standard` references."""
    scales = [
        _scale(one.composer.cue, [one.grids[at] for at in standard], settings, upper)
        for one in costs
    ]

    def work(index: int) -> NDArray[np.float32]:
        grids = [
            one.composer.cue.weights.weight * scale(one.grids[index])
            for scale, one in zip(scales, costs, strict=True)
        ]
        fine, *coarser = (resize(grid, grids[0].shape).clip(0) for grid in grids)
        # Coarse cues say how bad a fault is, but spill far beyond it. The fine one says where.
        guide = cv2.GaussianBlur(fine, (0, 0), 1) + 0.3
        for grid in coarser:
            sharp = (grid * guide) ** 2
            fine = np.maximum(fine, sharp * (grid.max() / max(sharp.max(), 1e-9)))
        if len(standard) < 2:
            return fine
        # The doubts of several cues add up. The references' scores show by how much that is usual.
        doubt = np.linalg.norm([grid.max(initial=0) for grid in grids])
        return fine * np.float32(doubt / max(fine.max(), 1e-9))

    return work


def _scale(
    cue: Cue, references: list[NDArray], settings: Maps, upper: float
) -> Callable[[NDArray], NDArray[np.float32]]:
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
    # Two references match each other equally well both ways, so their ratios show no spread.
    is_pair = cue.is_relative and len(references) == 2
    standard = _standardiser(references, upper, _PAIR_RATIO if is_pair else least)
    peaks = [smoothed(standard(grid)).max() for grid in references]
    peak = max(float(np.median(peaks)), 1 if is_pair else _LEAST_PEAK)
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
