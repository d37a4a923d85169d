"""Faint faults, drawn on a grey picture that has none."""

import cv2
import numpy as np


def with_fault(picture, kind, rng):
    return FAULTS[kind](picture.astype(np.float32), rng).clip(0, 255).round().astype(np.uint8)


def _crack(picture, rng):
    """Half of them run down the picture, as the grain of the tiles does."""
    angle = np.pi / 2 if rng.random() < 0.5 else rng.uniform(0, np.pi)
    angles = angle + rng.normal(0, 0.25, rng.integers(6, 20))
    steps = 4 * np.stack([np.cos(angles), np.sin(angles)], 1)
    points = _place(picture, rng) + steps.cumsum(0) - steps.sum(0) / 2
    line = cv2.polylines(np.zeros_like(picture), [points.astype(np.int32)], False, 1)
    return _darkened(picture, line, 0.8, rng.uniform(0.5, 1))


def _pit(picture, rng):
    spot = _ellipse(picture, _place(picture, rng), rng.uniform(2, 6, 2), rng)
    return _darkened(picture, spot, 0.9, rng.uniform(0.3, 0.6))


def _chip(picture, rng):
    """A darker, smooth facet at the rim, with a dark edge."""
    centre, axis = _place(picture, rng), rng.integers(2)
    centre[axis] = rng.choice([2, picture.shape[1 - axis] - 3])
    facet = _ellipse(picture, centre, rng.uniform(7, 20, 2), rng)
    picture = picture + facet * (0.75 * cv2.GaussianBlur(picture, (0, 0), 3) - picture)
    edge = cv2.morphologyEx(facet, cv2.MORPH_GRADIENT, np.ones((2, 2)))
    return _darkened(picture, edge, 0.8, rng.uniform(0.3, 0.6))


def _stain(picture, rng):
    spot = _ellipse(picture, _place(picture, rng), rng.uniform(12, 45, 2), rng)
    return _darkened(picture, spot, 2, rng.choice([-1, 1]) * rng.uniform(0.15, 0.3))


def _seam(picture, rng):
    """Beyond a line across the picture, the fine detail has slipped sideways."""
    rows, columns = np.indices(picture.shape)
    x, y = _place(picture, rng)
    beyond = rows > y + rng.normal(0, 0.06) * (columns - x)
    inner = np.minimum(columns, columns[:, ::-1]) > picture.shape[1] / 8
    detail = picture - cv2.GaussianBlur(picture, (0, 0), 3)
    slipped = rng.uniform(0.6, 1.4) * np.roll(detail, rng.integers(3, 9), 1)
    return picture + beyond * inner * (slipped - detail)


def _place(picture, rng):
    return rng.uniform(0.08, 0.92, 2) * picture.shape[::-1]


def _ellipse(picture, centre, radii, rng):
    box = (centre.tolist(), (2 * radii).tolist(), rng.uniform(0, 180))
    return cv2.ellipse(np.zeros_like(picture), box, 1, -1)


def _darkened(picture, where, blur, share):
    return picture * (1 - share * cv2.GaussianBlur(where, (0, 0), blur))


FAULTS = {"crack": _crack, "pit": _pit, "chip": _chip, "stain": _stain, "seam": _seam}
