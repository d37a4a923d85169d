"""Where to ask SAM 2 for segments, given where the object is likely."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .sam2 import Prompt, box_round, point_at

_LEVELS, _LEAST_SHARE = (0.0, 2.5, -2.0), 0.05  # log odds at which parts are boxed; of their area
_SAME_BOX, _SOFTENING, _REACH = 0.1, 2.0, 0.6  # the last is in square roots of the object's area


def boxes_round(log_odds: NDArray, most: int) -> list[Prompt]:
    """Round the likely parts, the largest first, and then round their cores and their fringes."""
    boxes: list[Prompt] = []
    for level in _LEVELS:
        _, parts, stats, _ = cv2.connectedComponentsWithStats((log_odds > level).view(np.uint8))
        areas = stats[1:, cv2.CC_STAT_AREA]
        for number in np.argsort(-areas, kind="stable")[: most - 1]:
            box = box_round(parts == number + 1)
            limit = _SAME_BOX * max(box[1].y - box[0].y, box[1].x - box[0].x)
            is_new = all(np.abs(np.subtract(box, other)).max() > limit for other in boxes)
            if is_new and areas[number] > _LEAST_SHARE * areas.sum():
                boxes.append(box)
    return boxes[:most]


def points_over(log_odds: NDArray, count: int) -> list[Prompt]:
    """Spread over the likely places first, and then over the less likely ones beside them."""
    chances = cv2.GaussianBlur(expit(log_odds), (0, 0), _SOFTENING)
    merits, reach = np.sqrt(chances), _REACH * np.sqrt(chances.sum()) + 1
    merits[[0, 1, -2, -1]] = merits[:, [0, 1, -2, -1]] = 0
    rows, columns = np.indices(chances.shape, np.float32)
    room, points = np.ones_like(merits), list[Prompt]()
    for _ in range(count):
        row, column = divmod(int((merits * room).argmax()), merits.shape[1])
        points.append([point_at((row, column), merits.shape)])
        room = np.minimum(room, np.hypot(rows - row, columns - column) / reach)
    return points
