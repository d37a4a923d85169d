"""Finds the blur kernel of one grey image, coarse to fine.

The coarse levels can take a pattern of the scene for the blur, and the finer ones never recover.
So several starts go through them side by side, and only the best goes on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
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
from .verification import judge, merit

LEVEL_SCALE = 0.75
COARSEST_SIDE, CHOICE_SIDE = 48, 200  # of the first level, and of the one that picks a start
WIDEST_WINDOW = 576
COARSE_EDGE_COST = 1.4  # of keeping an edge, in mean squared gradients
FINE_LEVELS = 5  # over which the coarse weights turn into the fine ones
FAINT, COARSE_FAINT, CORE = 0.04, 0.06, 0.3  # of the kernel's peak: anything fainter is cut off
THINNESS = 0.17  # its weight beside a start's merit
DRIFT = 1.4  # a polish that changes the kernel's radius by more must prove itself
CLOSE, UNLIKE = 0.1, 0.9  # the merit and the likeness of a rival that goes on too
SAME = 0.97  # a likeness at which two starts have met


class Start(NamedTuple):
    earlier: int  # levels before the usual first one
    spread: float  # of the first kernel. A point tends to stay a peak, and grows faint arms
    edge_cost: float


STARTS = (Start(1, 1.2, 3), Start(0, 1.2, COARSE_EDGE_COST), Start(0, 0, 4), Start(0, 0, 0.4))
LATE_START = (Start(-3, 0, COARSE_EDGE_COST),)


class Effort(NamedTuple):
    starts: Sequence[Start]
    rounds: int  # on each level
    window: int  # the side of the part of a level that is used, at least
    kernel_sides: int  # in a window, if that is more
    polished_window: int


THOROUGH, QUICK = Effort(STARTS, 5, 320, 12, 480), Effort(STARTS[1:3], 3, 224, 6, 256)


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
        effort: Effort = THOROUGH,
        fitted: DeblurWeights = WEIGHTS,
    ) -> None:
        self.image, self._ceiling, self._check = image, ceiling, check
        self._recurrence, self._effort, self._fitted = recurrence, effort, fitted
        self._spectrum, self._noise = fft.dctn(image, norm="forward"), noise_level(image)

    def estimate(self, starts: Sequence[Start] = ()) -> list[Floats]:
        finalists, last = self._race(starts or self._effort.starts)
        best, *others = histories = [self._descend(history, last) for history in finalists]
        if not others:
            return best
        score = partial(
            merit, self._window(self.image, self._effort.window), recurrence=self._recurrence
        )
        return max(histories, key=lambda history: score(history[-1]) + _thinness(history[-1]))

    def _descend(self, history: list[Floats], last: int) -> list[Floats]:
        evenness = 1.0
        for depth in range(last - 1, -1, -1):
            # A tail gets fainter beside its peak on each level, and then takes more edges to see.
            evenness = min(kernels.evenness(history[-1]), 0.9 * evenness + 0.1)
            faint = FAINT * evenness**2
            blur = _enlarged(history[-1], faint)
            side = int(self._effort.kernel_sides * max(blur.shape) / evenness)
            level = self._level(depth, min(max(side, self._effort.window), WIDEST_WINDOW))
            history.append(self._fit(level, depth, blur, COARSE_EDGE_COST, faint))
        return history

    def _race(self, starts: Sequence[Start]) -> tuple[list[list[Floats]], int]:
        """The history of the best start and of any close rival, and the depth at which they end."""
        firsts = {start: max(self._depth(COARSEST_SIDE) + start.earlier, 0) for start in starts}
        last = min(max(self._depth(CHOICE_SIDE), 2), *firsts.values())
        histories: dict[Start, list[Floats]] = {}
        for depth in range(max(firsts.values()), last - 1, -1):
            histories |= {start: [] for start in starts if firsts[start] == depth}
            level = self._level(depth, self._effort.window)
            for start, history in histories.items():
                blur = _enlarged(history[-1]) if history else _spot(start.spread)
                history.append(self._fit(level, depth, blur, start.edge_cost, COARSE_FAINT))
            if depth < min(firsts.values()) - 1:
                histories = _distinct(histories)

        score = partial(merit, level.image, recurrence=self._recurrence)
        scores = {start: score(history[-1]) for start, history in histories.items()}
        totals = {start: scores[start] + _thinness(histories[start][-1]) for start in scores}
        best, *others = sorted(totals, key=lambda start: -totals[start])
        # Faint arms are often the scene's. Those that are the blur's grow back, or are missed.
        *earlier, blur = histories[best]
        core = kernels.trim(blur * (blur > CORE * blur.max()), FAINT, margin=2)
        core = self._fit(level, last, core, COARSE_EDGE_COST, COARSE_FAINT)
        rivals = [
            histories[start]
            for start in others
            if totals[start] > totals[best] - CLOSE
            and kernels.likeness(histories[start][-1], blur) < UNLIKE
        ]
        return [[*earlier, core if score(core) > scores[best] else blur], *rivals[:1]], last

    def polished(self, blur: Floats) -> Floats:
        """The last step, which is worth its time only for a kernel that has passed its check."""
        side = min(max(self._effort.polished_window, 6 * max(blur.shape)), WIDEST_WINDOW)
        level = Level(self._window(self.image, side), self._noise, self._ceiling)
        if not _has_room(level, blur):
            return blur
        polished = polish(level, blur, self._check, recurrence=self._recurrence)
        if kernels.is_round(polished) and kernels.is_round(blur):
            return kernels.spun(blur)  # a soft spot, which is no path
        if 1 / DRIFT < kernels.radius(polished) / max(kernels.radius(blur), 0.1) < DRIFT:
            return polished
        verdict = partial(judge, level.image, recurrence=self._recurrence)
        return max(blur, polished, key=lambda each: verdict(each).score)

    def _level(self, depth: int, side: int) -> Level:
        scale = LEVEL_SCALE**depth
        small, noise = shrink(self.image, scale, self._spectrum), self._noise * scale
        small = self._window(small, side)
        if noise > NOISY:
            small = denoised(small, check=self._check)
        return Level(small, noise, self._ceiling)

    def _window(self, image: Floats, side: int) -> Floats:
        """The part with the most edges in a reduced copy, since fine texture hides a tail."""
        if max(image.shape) <= side:
            return image
        small = cv2.resize(image, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
        top, left = (3 * span.start for span in most_textured_window(small, side // 3))
        return image[top : top + side, left : left + side]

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
                rounds=self._effort.rounds,
                edge_cost=coarse_cost * (self._fitted.edge_cost / coarse_cost) ** fineness,
                variance_share=fineness * self._fitted.variance_share,
                recurrence=self._recurrence,
            )
        return kernels.trim(blur, faint, margin=1)


def _has_room(level: Level, blur: Floats) -> bool:
    """A window has too few edges to fit a kernel that is nearly as large as itself."""
    return max(blur.shape) < min(min(level.image.shape) / 2, WIDEST_WINDOW / 4)


def _thinness(blur: Floats) -> float:
    return -THINNESS * float(np.log(np.sqrt(blur).sum()))


def _spot(spread: float) -> Floats:
    spot = kernels.softened(np.pad(kernels.IDENTITY, 2 + int(2 * spread)), spread)
    return spot / spot.sum()


def _enlarged(blur: Floats, faint: float = FAINT) -> Floats:
    return kernels.trim(kernels.enlarge(blur, 1 / LEVEL_SCALE), faint, margin=2)


def _distinct(histories: dict[Start, list[Floats]]) -> dict[Start, list[Floats]]:
    kept: dict[Start, list[Floats]] = {}
    for start, history in histories.items():
        if all(kernels.likeness(history[-1], other[-1]) < SAME for other in kept.values()):
            kept[start] = history
    return kept
