"""Likes from neighbouring depths and times: each patch is followed through them by optical flow."""

from collections.abc import Callable, Sequence
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from .likes import SIDE, find_likes
from .patches import Floats, Indices

_TOLERANCE = 0.1  # of the noise's variance: two estimates of one patch differ by that much
_CHANGE_COST = 0.6

Search = Callable[[Indices, int], tuple[Indices, Floats]]


class Neighbours:
    """(P, H, W) planes with little noise, and for each the `others` that it may draw on."""

    def __init__(self, planes: Floats, others: Sequence[Sequence[int]]) -> None:
        self._planes, self._others = planes, others

    def search(
        self, plane: int, guide: Floats, searched: Floats, *, is_noisy: bool = False
    ) -> Search:
        """Gives `find_likes` for corners in that plane, as flat indices into all planes.

        Likes are sought in the average of the aligned planes, which has less noise than any one.
        Each is then a candidate in every plane, at a cost for how much it has changed there.
        """
        size = guide[0].size
        total, weight = searched[plane].copy(), np.ones_like(guide[0])
        changes = [np.zeros_like(total)]
        for other, places in zip(self._others[plane], self._places[plane], strict=True):
            squares = np.square(_warped(guide[other], places) - guide[plane])
            changes.append(cv2.blur(squares, (SIDE, SIDE), anchor=(0, 0)) - _TOLERANCE)
            trust = np.exp(-2 * np.maximum(cv2.blur(squares, (7, 7)) - _TOLERANCE, 0))
            total += trust * _warped(searched[other], places)
            weight += trust
        average, change = total / weight, np.maximum(np.stack(changes, -1), 0).reshape(size, -1)

        def find(corners: Indices, count: int) -> tuple[Indices, Floats]:
            likes, distances = find_likes(average, corners, count, is_noisy=is_noisy)
            if not self._others[plane]:
                return likes + plane * size, distances
            costs = (distances[..., None] + _CHANGE_COST * change[likes]).reshape(len(likes), -1)
            costs[:, 0] = -1  # the patch itself
            best = np.sort(np.argpartition(costs, count - 1)[:, :count])  # each like's together
            rank, through = np.divmod(best, change.shape[1])
            found = self._followed(plane, np.take_along_axis(likes, rank, 1), through)
            return found, np.take_along_axis(costs, best, 1).clip(0)

        return find

    def _followed(self, plane: int, corners: Indices, through: Indices) -> Indices:
        """`through` is 0 for the plane itself, and counts its others from 1."""
        _, height, width = self._planes.shape
        found, middle = corners + plane * height * width, SIDE // 2
        for number, other in enumerate(self._others[plane]):
            moves = through == number + 1
            places = self._places[plane][number].reshape(-1, 2)
            column, row = np.rint(places[corners[moves] + middle * (width + 1)]).astype(int).T
            row, column = (
                (row - middle).clip(0, height - SIDE),
                (column - middle).clip(0, width - SIDE),
            )
            found[moves] = (other * height + row) * width + column
        return found

    @cached_property
    def _places(self) -> list[list[Floats]]:
        """(H, W, 2): the column and row at which a plane's pixels lie in each of its others."""
        if not any(self._others):
            return [[] for _ in self._others]
        low, high = np.quantile(self._planes[:, ::3, ::3], [0.001, 0.999])
        grey = ((self._planes - low) * (255 / max(high - low, 1))).clip(0, 255).astype(np.uint8)
        flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        flow.setFinestScale(1)
        here = np.moveaxis(np.indices(grey.shape[1:], np.float32)[::-1], 0, -1).copy()
        return [
            [here + flow.calc(grey[plane], grey[other], None) for other in others]
            for plane, others in enumerate(self._others)
        ]


def _warped(plane: Floats, places: Floats) -> NDArray:
    return cv2.remap(plane, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
