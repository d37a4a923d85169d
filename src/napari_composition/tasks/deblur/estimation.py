"""Finds the blur kernel of one grey image, coarse to fine.

The coarse levels can take a pattern of the scene for the blur, and the finer ones never recover.
So several starts go through them side by side, and only the best goes on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy import fft

from ...common.weights import read_weights
from ...optics.denoise import noise_level
from ...optics.denoising import denoised
from ...optics.fourier import shrink
from ...optics.inversion import NOISY
from ...optics.patches import Floats, most_textured_window
from . import kernels
from .edges import Level, fit_to_edges
from .polishing import polish
from .verification import merit

LEVEL_SCALE = 0.75
COARSEST_SIDE, CHOICE_SIDE = 48, 200  # of the first level, and of the one that picks a start
WINDOW, WIDEST_WINDOW = 320, 576  # of each level, for a small kernel and for a large one
POLISHED_WINDOW = 480
ROUNDS = 5
COARSE_EDGE_COST = 1.4  # of keeping an edge, in mean squared gradients
FINE_LEVELS = 5  # over which the coarse weights turn into the fine ones
FAINT, COARSE_FAINT, CORE = 0.04, 0.06, 0.3  # of the kernel's peak: anything fainter is cut off
SAME = 0.97  # a likeness at which two starts have met


class Start(NamedTuple):
    earlier: int  # levels before the usual first one
    spread: float  # of the first kernel. A point tends to stay a peak, and grows faint arms
    edge_cost: float


STARTS = (Start(1, 1.2, 3), Start(0, 1.2, COARSE_EDGE_COST), Start(0, 0, 4), Start(0, 0, 0.4))
LATE_START = (Start(-3, 0, COARSE_EDGE_COST),)


@dataclass(frozen=True)
class DeblurWeights:
    """The numbers that `benchmarks/fit.py deblur` fits."""

    edge_cost: float  # at full size
    variance_share: float  # how much of the misfit is put down to the sharp image's variance


WEIGHTS = read_weights(DeblurWeights, __package__)


class Pyramid:
    """Estimates a kernel as its history: one for each level, down to level 0 at full size."""

    def __init__(
        self,
        image: Floats,
        ceiling: float,
        check: Callable[[], None],
        *,
        recurrence: bool,
        fitted: DeblurWeights = WEIGHTS,
    ) -> None:
        self.image, self._ceiling, self._check = image, ceiling, check
        self._recurrence, self._fitted = recurrence, fitted
        self._spectrum, self._noise = fft.dctn(image, norm="forward"), noise_level(image)

    def estimate(self, starts: Sequence[Start] = STARTS) -> list[Floats]:
        history, last = self._race(starts)
        for depth in range(last - 1, -1, -1):
            blur = _enlarged(history[-1])
            level = self._level(depth, int(np.clip(12 * max(blur.shape), WINDOW, WIDEST_WINDOW)))
            history.append(self._fit(level, depth, blur, COARSE_EDGE_COST, FAINT))
        return history

    def _race(self, starts: Sequence[Start]) -> tuple[list[Floats], int]:
        """The history of the best start, and the depth at which it ends."""
        firsts = {start: max(self._depth(COARSEST_SIDE) + start.earlier, 0) for start in starts}
        last = min(max(self._depth(CHOICE_SIDE), 2), *firsts.values())
        histories: dict[Start, list[Floats]] = {}
        for depth in range(max(firsts.values()), last - 1, -1):
            histories |= {start: [] for start in starts if firsts[start] == depth}
            level = self._level(depth, WINDOW)
            for start, history in histories.items():
                blur = _enlarged(history[-1]) if history else _spot(start.spread)
                history.append(self._fit(level, depth, blur, start.edge_cost, COARSE_FAINT))
            if depth < min(firsts.values()) - 1:
                histories = _distinct(histories)

        def scored(history: list[Floats]) -> tuple[float, list[Floats]]:
            return merit(level.image, history[-1], recurrence=self._recurrence), history

        best = max(map(scored, histories.values()), key=itemgetter(0))
        # Faint arms are often the scene's. Those that are the blur's grow back, or are missed.
        *earlier, blur = best[1]
        core = kernels.trim(blur * (blur > CORE * blur.max()), FAINT, margin=2)
        core = self._fit(level, last, core, COARSE_EDGE_COST, COARSE_FAINT)
        return max(best, scored([*earlier, core]), key=itemgetter(0))[1], last

    def polished(self, blur: Floats) -> Floats:
        window = self.image[most_textured_window(self.image, POLISHED_WINDOW)]
        level = Level(window, self._noise, self._ceiling)
        if not _has_room(level, blur):
            return blur
        return polish(level, blur, self._check, recurrence=self._recurrence)

    def _level(self, depth: int, side: int) -> Level:
        scale = LEVEL_SCALE**depth
        small, noise = shrink(self.image, scale, self._spectrum), self._noise * scale
        small = small[most_textured_window(small, side)]
        if noise > NOISY:
            small = denoised(small, check=self._check)
        return Level(small, noise, self._ceiling)

    def _depth(self, side: int) -> int:
        return int(np.log(side / min(self.image.shape)) / np.log(LEVEL_SCALE))

    def _fit(
        self, level: Level, depth: int, blur: Floats, coarse_cost: float, faint: float
    ) -> Floats:
        fineness = max(0.0, 1 - depth / FINE_LEVELS)
        if _has_room(level, blur):
            blur = fit_to_edges(
                level,
                blur,
                self._check,
                rounds=ROUNDS,
                edge_cost=coarse_cost * (self._fitted.edge_cost / coarse_cost) ** fineness,
                variance_share=fineness * self._fitted.variance_share,
                recurrence=self._recurrence,
            )
        return kernels.trim(blur, faint, margin=1)


def _has_room(level: Level, blur: Floats) -> bool:
    """A window has too few edges to fit a kernel that is nearly as large as itself."""
    return max(blur.shape) < min(min(level.image.shape) / 2, WIDEST_WINDOW / 4)


def _spot(spread: float) -> Floats:
    spot = kernels.softened(np.pad(kernels.IDENTITY, 2 + int(2 * spread)), spread)
    return spot / spot.sum()


def _enlarged(blur: Floats) -> Floats:
    return kernels.trim(kernels.enlarge(blur, 1 / LEVEL_SCALE), FAINT, margin=2)


def _distinct(histories: dict[Start, list[Floats]]) -> dict[Start, list[Floats]]:
    kept: dict[Start, list[Floats]] = {}
    for start, history in histories.items():
        if all(kernels.likeness(history[-1], other[-1]) < SAME for other in kept.values()):
            kept[start] = history
    return kept
