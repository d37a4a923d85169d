"""The search over angles: all of them on a coarse grid, and then the best places closely."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize
from . import cues
from .cues import CELL, CueGrids
from .peaks import Peaks, local_maxima, vertex
from .settings import Matching
from .target import Members, Target
from .template import Template
from .turning import turned, wrapped
from .weights import WEIGHTS

_TURNS = 24
_RIGID = np.zeros(1, np.float32)
_REACH = 2  # cells round a coarse peak
_FAINT_WEIGHT = 0.1  # of the mean; such cells lie mostly outside the turned box
# The close look ends after so many places in a row that score less, and are not the best.
_PATIENCE, _WORTHWHILE = 8, 0.3
_PROMISING = 0.8  # of that score, before size and angle are refined

Described = tuple[CueGrids, NDArray[np.float32]]
Turns = Callable[[tuple[int, int], int], Described]


class _Fit(NamedTuple):
    score: float
    centre: NDArray[np.float64]  # in cells


def turns_of(template: Template, small: NDArray[np.uint8], kind: str) -> Turns:
    """The cues and weights of the template, given its cells when upright and its turn.

    The grid has even sides, so that its centre is a corner of cells at any angle.
    """

    @cache
    def upright(cells: tuple[int, int]) -> tuple[NDArray, NDArray]:
        """At twice the resolution, since turning blurs."""
        return resize(small, (2 * CELL * cells[0], 2 * CELL * cells[1])), template.weights(cells)

    @cache
    def describe(cells: tuple[int, int], turn: int) -> Described:
        (picture, weights), angle = upright(cells), turn * 360 / _TURNS
        cos, sin = np.abs([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        extent = np.dot([[cos, sin], [sin, cos]], cells)
        rows, columns = (2 * int(np.ceil(side / 2 - 0.25)) for side in extent)
        weights = turned(weights, angle, (rows, columns), border=cv2.BORDER_CONSTANT)
        picture = turned(picture, angle, (2 * CELL * rows, 2 * CELL * columns))
        weights *= weights > _FAINT_WEIGHT * weights.mean()
        return cues.describe(picture, (rows, columns), kind), weights

    return describe


class TurnedSearch:
    """One zoom of one image, for some sizes of the template."""

    def __init__(
        self,
        settings: Matching,
        turns: Turns,
        cells: dict[float, tuple[int, int]],
        grids: CueGrids,
        rarity: NDArray | None,
        check: Callable[[], None],
    ) -> None:
        self._settings, self._turns = settings, turns
        self._sizes, self._cells = list(cells), list(cells.values())
        self._grid = grids.structure.shape[:2]
        self._margin = 2 * int(np.hypot(*self._cells[-1]) / 4 + _REACH + 1)
        self._fine = Target(grids, rarity, check, self._margin)
        coarse = None if rarity is None else _halved(rarity)
        self._coarse = Target(CueGrids(*map(_halved, grids)), coarse, check, self._margin // 2)
        self._members: dict[tuple[int, int], Members] = {}

    def peaks(self, shape: tuple[int, ...], template_shape: tuple[int, ...]) -> Peaks:
        """In the pixels of an image of that shape."""
        rough, starts = self._survey()
        places = np.transpose(local_maxima(rough))
        found, gains, best, misses = [], [], -np.inf, 0
        for place in places[np.argsort(-rough[tuple(places.T)], kind="stable")]:
            wanted, (size, turn) = min(best, _WORTHWHILE), starts[tuple(place)]
            if own := list(self._climb(2 * place, size, turn, wanted)):
                found += own
                gains.append(own[0][0] / max(rough[tuple(place)], 1e-3))
                best = max(best, own[0][0])
            misses = 0 if own and own[0][0] >= wanted else misses + 1
            if misses == _PATIENCE:
                break
        merits, centres, sizes, angles = map(np.array, zip(*found, strict=True))
        # The map is the coarse one, brought to the scale of the close look.
        doubling = np.array([[2, 0, -0.5], [0, 2, -0.5]])
        scores = cv2.warpAffine(rough.clip(0), doubling, self._grid[::-1])
        scores = np.minimum(scores * np.float32(np.median(gains)), np.float32(best))
        centres, halves = centres * shape / self._grid, np.outer(sizes, template_shape) / 2
        boxes = np.hstack([centres - halves, centres + halves])
        return Peaks(scores, boxes, merits.astype(np.float32), wrapped(angles))

    def _survey(self) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
        """For each corner of coarse cells: its best score, and the size and turn of that."""
        shape = np.add(self._grid, 1) // 2 + 1
        best, starts = np.full(shape, -np.inf, np.float32), np.zeros((*shape, 2), np.intp)
        count = len(self._sizes)
        every_other = range((count - 1) // 2 % 2, count, 2)  # with the middle one
        for size, turn in product(every_other, range(_TURNS)):
            own, weights = self._turns(self._cells[size], turn)
            rim = [(side % 4 // 2,) * 2 for side in weights.shape]  # to keep the centre on a corner
            grids = (_halved(np.pad(grid, [*rim, (0, 0)], "edge")) for grid in own)
            members = self._coarse.members(CueGrids(*grids), _halved(np.pad(weights, rim)))
            window = _window(np.full(2, self._margin // 2), shape, members)
            maps = self._coarse.compare(members, self._sizes[size], window, _RIGID)
            scores = maps.scores(self._settings, WEIGHTS)
            starts[scores > best] = size, turn
            np.maximum(best, scores, out=best)
        return best, starts

    def _climb(
        self, place: NDArray, size: int, turn: int, wanted: float
    ) -> Iterator[tuple[float, NDArray, float, float]]:
        """From a coarse peak to the best size and turn: score, centre, size and angle."""
        fit = cache(lambda size, turn: self._fit(place, size, turn % _TURNS))
        # The coarse grid cannot tell the angle of a round thing, and upright is the likeliest.
        turn = max(turn, 0, key=lambda start: fit(size, start).score)
        if fit(size, turn).score < _PROMISING * wanted:
            return
        while True:
            steps = [(size, turn + step) for step in (0, -1, 1)]
            steps += [(near, turn) for near in (size - 1, size + 1) if 0 <= near < len(self._sizes)]
            if (top := max(steps, key=lambda step: fit(*step).score)) == (size, turn):
                break
            size, turn = top
        peak, before, after = (fit(*step).score for step in steps[:3])
        shift = float(vertex(before, peak, after))
        lift, angle = shift * (after - before) / 4, (turn + shift) * 360 / _TURNS
        for near, _ in [steps[0], *steps[3:]]:  # the other sizes vote on the box
            yield fit(near, turn).score + lift, fit(near, turn).centre, self._sizes[near], angle

    def _fit(self, place: NDArray, size: int, turn: int) -> _Fit:
        if (size, turn) not in self._members:
            self._members[size, turn] = self._fine.members(*self._turns(self._cells[size], turn))
        members, first = self._members[size, turn], place - _REACH
        window = _window(first + self._margin, np.full(2, 2 * _REACH + 1), members)
        scores = self._fine.compare(members, self._sizes[size], window).scores(
            self._settings, WEIGHTS
        )
        y, x = divmod(int(scores.argmax()), scores.shape[1])
        shifts = [
            vertex(*line[at - 1 : at + 2]) if 0 < at < len(line) - 1 else 0
            for line, at in ((scores[:, x], y), (scores[y], x))
        ]
        return _Fit(float(scores[y, x]), first + np.add((y, x), np.array(shifts)))


def _window(first: NDArray, count: NDArray, members: Members) -> tuple[slice, ...]:
    """The cells that the members cover, as their centre takes `count` places from `first`."""
    half = np.floor_divide(members.weights.shape, 2)
    return tuple(map(slice, first - half, first + count + half - 1))


def _halved(grid: NDArray) -> NDArray:
    if len(grid) % 2 or grid.shape[1] % 2:
        odd = [(0, side % 2) for side in grid.shape[:2]]
        grid = np.pad(grid, odd + [(0, 0)] * (grid.ndim - 2), "edge")
    rows = np.add(grid[::2], grid[1::2], dtype=np.float32)
    return (rows[:, ::2] + rows[:, 1::2]) / 4
