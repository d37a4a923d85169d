"""Where to ask SAM 2 for segments, given where the object is likely."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .sam2 import Point, Sketch, box_round, point_at

_LEAST_SHARE, _MARGIN = 0.03, np.ones((7, 7), np.uint8)  # of the likely area; round a part
_ELSEWHERE, _MOST_ODDS = -4.0, 6.0
_SOFTENING, _REACH = 2.0, 0.6  # the last is in square roots of the object's area


def sketches_of(log_odds: NDArray, most: int) -> list[Sketch]:
    """Of all that is likely, and then of its largest parts, each with its box."""
    likely = log_odds > min(0, log_odds.max() - 1)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(likely.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    largest = np.argsort(-areas, kind="stable")[:most]
    regions = [parts == at + 1 for at in largest if areas[at] > _LEAST_SHARE * areas.sum()]
    return [sketch_of(log_odds, region) for region in (likely, *regions)]


def sketch_of(log_odds: NDArray, region: NDArray[np.bool_]) -> Sketch:
    near = cv2.dilate(region.view(np.uint8), _MARGIN) > 0
    own = np.where(near, log_odds, np.minimum(log_odds, _ELSEWHERE))
    return Sketch(box_round(region), own.clip(-_MOST_ODDS, _MOST_ODDS))


def points_over(log_odds: NDArray, count: int) -> list[list[Point]]:
    """Spread over the likely places first, and then over the less likely ones beside them."""
    chances = cv2.GaussianBlur(expit(log_odds), (0, 0), _SOFTENING)
    merits, reach = np.sqrt(chances), _REACH * np.sqrt(chances.sum()) + 1
    merits[[0, 1, -2, -1]] = merits[:, [0, 1, -2, -1]] = 0
    rows, columns = np.indices(chances.shape, np.float32)
    room, points = np.ones_like(merits), []
    for _ in range(count):
        row, column = divmod(int((merits * room).argmax()), merits.shape[1])
        points.append([point_at((row, column), merits.shape)])
        room = np.minimum(room, np.hypot(rows - row, columns - column) / reach)
    return points
