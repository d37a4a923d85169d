"""Boxes and pictures that are turned about their centres, anticlockwise and in degrees."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray


def corners_of(boxes: NDArray, angles: ArrayLike) -> NDArray[np.float64]:
    """(n, 4, 2): where each box's top left corner goes, and then the others, clockwise."""
    upright = boxes[:, [[0, 1], [0, 3], [2, 3], [2, 1]]]
    radians = np.radians(angles, dtype=float)
    less, sin = np.cos(radians) - 1, np.sin(radians)
    moves = np.array([[less, sin], [-sin, less]]).transpose(2, 0, 1)
    return upright + (upright - upright.mean(1, keepdims=True)) @ moves


def enclosing(corners: NDArray) -> NDArray[np.float64]:
    """The upright box round each turned one."""
    return np.hstack([corners.min(1), corners.max(1)])


def areas_of(corners: NDArray) -> NDArray[np.float64]:
    return np.linalg.norm(corners[:, [1, 3]] - corners[:, :1], axis=2).prod(1)


def turned_overlaps(corners: NDArray, others: NDArray) -> NDArray[np.float64]:
    """The intersection over union of one turned box with each of the others."""
    shared = np.zeros(len(others))
    is_near = ((others.min(1) < corners.max(0)) & (others.max(1) > corners.min(0))).all(1)
    own, theirs = (np.asarray(each - corners[0], np.float32) for each in (corners, others))
    for index in np.flatnonzero(is_near):
        shared[index] = cv2.intersectConvexConvex(own, theirs[index])[0]
    return shared / (areas_of(corners[None]) + areas_of(others) - shared)


def wrapped(angles: ArrayLike) -> NDArray[np.float64]:
    """Above -180, and up to 180."""
    return 180 - np.subtract(180.0, angles) % 360


def turned(
    picture: NDArray,
    angle: float,
    shape: ArrayLike,
    centre: ArrayLike | None = None,
    border: int = cv2.BORDER_REFLECT,
) -> NDArray:
    """Turned, with its `centre` in the middle of that shape."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    linear = np.array([[cos, -sin], [sin, cos]])
    centre = np.divide(picture.shape[:2], 2) if centre is None else centre
    shift = np.divide(shape, 2) - 0.5 - linear @ np.subtract(centre, 0.5)
    matrix = np.c_[linear[::-1, ::-1], shift[::-1]]
    return cv2.warpAffine(picture, matrix, np.flip(shape).tolist(), borderMode=border)
