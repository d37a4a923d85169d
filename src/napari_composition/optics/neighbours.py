"""Likes from neighbouring depths and times: each patch is followed through them by optical flow."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from ..common.threads import kernel
from .likes import NARROW, RUN, SIDE, WINDOW, choose_least, find_likes
from .patches import Floats, Indices

_SOFTENING = 1.0  # the width of a Gaussian, which leaves a twelfth of the noise's variance
_TOLERANCE = 0.2  # of that variance: two softened views of one patch differ by that much
_CHANGE_COST = 1.5


class Neighbours:
    """(P, H, W) planes with a noise of 1, and for each the `others` that it may draw on."""

    def __init__(self, planes: Floats, others: Sequence[Sequence[int]]) -> None:
        self._planes, self.others = planes, others

    def search(
        self, plane: int, searched: Floats, corners: Indices, count: int, side: int
    ) -> tuple[Indices, Floats]:
        """As `find_likes` in what is `searched` of that plane, but with indices into all planes.

        Each like is a candidate in every plane, at a cost for how much it has changed there.
        """
        # Small patches find enough likes nearby, and so do those with other planes to draw on.
        window = NARROW if side < SIDE or self.others[plane] else WINDOW
        likes, distances = find_likes(searched, corners, count, side, window)
        if not self.others[plane]:
            return likes + plane * searched.size, distances
        planes = np.array([plane, *self.others[plane]])
        _follow(likes, distances, *self._motions[plane], planes, side)
        return likes, distances

    @cached_property
    def _motions(self) -> list[tuple[Floats, Floats]]:
        """For each plane, where its pixels lie in its others, and the cost of their change.

        The places are (others, H, W, 2), with the column first.
        """
        soft = np.array([cv2.GaussianBlur(at, (0, 0), _SOFTENING) for at in self._planes])
        low, high = np.quantile(soft[:, ::3, ::3], [0.001, 0.999])
        grey = ((soft - low) * (255 / max(high - low, 1))).clip(0, 255).astype(np.uint8)
        flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        flow.setFinestScale(1)
        flow.setVariationalRefinementIterations(2)
        here = np.moveaxis(np.indices(grey.shape[1:], np.float32)[::-1], 0, -1).copy()
        motions: list[tuple[Floats, Floats]] = []
        for plane, others in enumerate(self.others):
            places = np.empty((len(others), *here.shape), np.float32)
            costs = np.empty(places.shape[:-1], np.float32)
            for at, other in enumerate(others):
                if other < plane and plane in self.others[other]:  # undo the opposite flow
                    steps = here - motions[other][0][[*self.others[other]].index(plane)]
                    places[at] = here + _warped(steps, here + steps)
                else:
                    places[at] = here + flow.calc(grey[plane], grey[other], None)
                change = cv2.blur(np.square(_warped(soft[other], places[at]) - soft[plane]), (7, 7))
                costs[at] = _CHANGE_COST * np.maximum(change - _TOLERANCE, 0)
            motions.append((places, costs))
        return motions


def _warped(plane: Floats, places: Floats) -> Floats:
    return cv2.remap(plane, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@kernel
def _follow(
    likes: Indices, distances: Floats, places: Floats, changes: Floats, planes: Indices, side: int
) -> None:
    """Moves likes, in place, into those of the `planes` where they cost least. The own is first."""
    count, (_, height, width), half = likes.shape[1], changes.shape, side // 2
    costs = np.empty((count * len(planes) // RUN + 1) * RUN, np.float32)
    costs[:] = np.inf
    values, spare = np.empty(len(costs) + RUN, np.float32), np.empty(len(costs), np.int64)
    rows, columns = np.empty(count, np.int64), np.empty(count, np.int64)
    for i in range(len(likes)):
        for rank in range(count):
            row, column = likes[i, rank] // width + half, likes[i, rank] % width + half
            rows[rank], columns[rank], costs[rank] = row, column, distances[i, rank]
            for other in range(len(changes)):
                costs[(other + 1) * count + rank] = costs[rank] + changes[other, row, column]
        costs[0] = -1  # the patch itself
        choose_least(costs, values, spare, likes[i])
        for rank in range(count):
            at = likes[i, rank]
            through, row, column = at // count, rows[at % count], columns[at % count]
            if through:
                own = (through - 1, row, column)
                column, row = int(places[(*own, 0)] + 0.5), int(places[(*own, 1)] + 0.5)
            row = min(max(row - half, 0), height - side)
            column = min(max(column - half, 0), width - side)
            likes[i, rank] = (planes[through] * height + row) * width + column
            distances[i, rank] = max(costs[at], 0)
