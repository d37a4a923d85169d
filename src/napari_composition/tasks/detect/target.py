"""Compares a template with an image at one zoom, cue by cue."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize
from ...segmentation.colour_model import colour_bins, count_colours, log_ratio
from .cues import CELL, CueGrids
from .ensemble import BENDING, Whitening, match
from .settings import Matching
from .weights import DetectWeights

_AXES = 64
_COLOUR_NOISE = 100


@dataclass(frozen=True)
class CueMaps:
    """What each cue says at one size, for each place of the template's first cell."""

    size: float
    cells: tuple[int, ...]  # of the template
    structure: NDArray
    colour: tuple[NDArray, NDArray, NDArray] | None  # distance, layout and rarity

    def scores(self, settings: Matching, weights: DetectWeights) -> NDArray[np.float32]:
        scores = self.structure - settings.size_cost * abs(float(np.log2(self.size)))
        if self.colour:
            # Colour only adds, and only where it agrees, so a recoloured object loses nothing.
            distance, layout, rarity = self.colour
            bonus = np.maximum(weights.colour_layout * layout + weights.colour_rarity * rarity, 0)
            scores += settings.colour * np.exp(-distance / weights.colour_tolerance) * bonus
        return scores


class Members(NamedTuple):
    """A template's cells, with a grid of vectors for each of its target's."""

    weights: NDArray[np.float32]
    vectors: list[NDArray[np.float32]]


class Target:
    """An image's cues. Without `rarity`, colour is left out.

    `margin` cells of the image's mean are added on each side.
    """

    def __init__(
        self, cues: CueGrids, rarity: NDArray | None, check: Callable[[], None], margin: int = 0
    ) -> None:
        self._check, self._whiten = check, Whitening.of(cues.structure, _AXES)
        self._grids = [self._whiten(_framed(cues.structure, margin), check)]
        self._rarity = None if rarity is None else np.pad(rarity, margin)
        if rarity is not None:
            self._whiten_colour = Whitening.of(cues.colour, _AXES)
            values = _framed(cues.colour, margin).astype(np.float32)
            lengths = np.square(values).sum(2)
            # With 1 and the squared length, distances come from products.
            lifted = np.dstack([values, np.ones_like(lengths), lengths])
            self._grids += [lifted, self._whiten_colour(values, check)]

    def members(self, own: CueGrids, weights: NDArray[np.float32]) -> Members:
        vectors = [self._whiten(own.structure, self._check)]
        if self._rarity is not None:
            values = own.colour.astype(np.float32)
            lengths = np.square(values).sum(2)
            variance = values[weights > 0].var(0).sum() + _COLOUR_NOISE
            lifted = np.dstack([2 * values, -lengths, -np.ones_like(lengths)]) / variance
            vectors += [lifted, self._whiten_colour(values, self._check)]
        return Members(weights, vectors)

    def compare(
        self,
        members: Members,
        size: float,
        window: tuple[slice, ...] = (),
        bending: NDArray[np.float32] = BENDING,
    ) -> CueMaps:
        """For each place where the members lie within the window."""
        weights = members.weights
        structure, *others = (
            match(own, weights, grid[window], self._check, bending)
            for own, grid in zip(members.vectors, self._grids, strict=True)
        )
        if self._rarity is None:
            return CueMaps(size, weights.shape, structure, None)
        rarity = cv2.matchTemplate(self._rarity[window], weights / weights.sum(), cv2.TM_CCORR)
        return CueMaps(size, weights.shape, structure, (-others[0], others[1], rarity))


def colour_rarity(small: NDArray, large: NDArray, grid: tuple[int, int]) -> NDArray[np.float32]:
    """For each cell of the large picture, the log odds that its colours come from the small one."""
    bins = colour_bins(resize(large, tuple(side * CELL for side in grid)))
    middle = np.outer(*(np.hanning(side + 2)[1:-1] for side in small.shape[:2]))
    sample = bins[::2, ::2]
    everywhere = np.ones(sample.shape)
    counts = np.array([
        count_colours(colour_bins(small), middle, middle)[0],
        count_colours(sample, everywhere, everywhere)[0],
    ])  # fmt: skip
    return resize(log_ratio(counts).clip(-2, 3).take(bins), grid)


def _framed(grid: NDArray, margin: int) -> NDArray:
    if not margin:
        return grid
    shape = np.add(grid.shape, (2 * margin, 2 * margin, 0))
    framed = np.full(shape, np.rint(grid[::3, ::3].mean((0, 1))), grid.dtype)
    framed[margin:-margin, margin:-margin] = grid
    return framed
