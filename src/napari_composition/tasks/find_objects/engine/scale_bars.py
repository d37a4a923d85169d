"""Scale bars, their captions and a microscope's data strip, even if smoothed or compressed."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage

from . import filters

INK = 0.2  # how near ink is to black or white, as a share of the image's range
CLEAR = 0.3  # how far a bar stands out from the picture, likewise
FLAT = 0.03  # how much its ink varies, as a share of that
SHORTEST, SLIMNESS = 25, 3.0  # a bar's length in pixels, and in thicknesses
MOST_BARS = 3  # more are the objects themselves
STRIP = 0.25  # of the image's height, at most
Box = tuple[slice, slice]


def erase_scale_bars(plane: np.ndarray) -> None:
    """Paint over the level ones in a flat image that runs from 0 to 1."""
    for inked in (plane < INK, plane > 1 - INK):
        if SHORTEST < np.count_nonzero(inked) < 0.6 * inked.size:
            bars = [box for box in _level_rectangles(inked) if _is_drawn(plane, box)]
            for box in bars if len(bars) <= MOST_BARS else ():
                _erase(plane, box)


def _level_rectangles(inked: np.ndarray) -> Iterator[Box]:
    # The margin keeps short runs at the border from counting as long ones.
    runs, line = np.pad(inked.view(np.uint8), 1), np.ones((1, SHORTEST), np.uint8)
    runs = cv2.morphologyEx(runs, cv2.MORPH_OPEN, line)[1:-1, 1:-1]
    for outline in cv2.findContours(runs, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, length, thickness = cv2.boundingRect(outline)
        box = slice(top, top + thickness), slice(left, left + length)
        # A saturated rod can look like a bar, but its ends are round.
        is_square = inked[box].mean() > 0.9 and inked[box][:, [1, -2]].sum(0).min() >= thickness - 1
        if 1 < thickness <= length / SLIMNESS and is_square:
            yield box


def _is_drawn(plane: np.ndarray, box: Box) -> bool:
    """Whether it is the same all along, and stands clear of the picture on both sides."""
    (rows, columns), bar = box, plane[box][:, 1:-1]
    if rows.start < 2 or rows.stop + 2 > len(plane) or bar.shape[1] > 0.6 * plane.shape[1]:
        return False
    sides = plane[[rows.start - 2, rows.stop + 1], columns]
    drop = np.median(np.abs(sides - np.median(bar)), 1).min()
    return bool(drop > CLEAR and np.median(bar.std(1)) < FLAT * drop)


def _erase(plane: np.ndarray, box: Box) -> None:
    """Paint the bar, and the letters near it, in the colour around them."""
    thickness, length = plane[box].shape
    reach = max(2 * length // 3, 5 * thickness, 36)
    around = tuple(slice(max(side.start - reach, 0), side.stop + reach) for side in box)
    zone, ink = plane[around], np.median(plane[box])
    paper = np.median(zone)
    if abs(ink - paper) < INK:
        return
    bar = np.zeros(plane.shape, bool)
    bar[box] = True
    inked, bar = (zone - paper) / (ink - paper), bar[around]
    parts = ndimage.label((inked > 0.45) & ~_grown(bar, 1), np.ones((3, 3)))[0]
    letters = _letters(parts, inked, max(thickness, 5) + 1)
    others = (parts > 0) & ~letters[parts] & ~_grown(bar, 2)
    zone[_grown(bar | letters[parts], 3) & ~others] = paper


def _letters(parts: np.ndarray, inked: np.ndarray, boldest: int) -> np.ndarray:
    """Which of the parts are thin strokes of ink."""
    depth, letters = ndimage.distance_transform_edt(parts > 0), [False]
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        own = parts[box] == number
        stroke, size = 2 * depth[box][own].max() - 1, max(own.shape)
        is_thin = stroke < 0.4 * size and stroke <= boldest and size > 5
        letters.append(is_thin and inked[box][own].max() > 0.7)
    return np.array(letters)


def _grown(mask: np.ndarray, reach: int) -> np.ndarray:
    return filters.dilate(mask.view(np.uint8), reach).view(bool)


def data_strip(plane: np.ndarray) -> np.ndarray:
    """The rows at the bottom of a flat image that are black or white paper with writing on it."""
    first = len(plane) - round(STRIP * len(plane))
    strip, low = np.zeros(len(plane), bool), plane[first:, :: plane.shape[1] // 256 + 1]
    for paper in (0, 1):
        blank = np.mean(np.abs(low - paper) < 0.08, 1)
        # The picture ends along a straight line.
        for row in np.flatnonzero((blank[3:] > 0.9) & (blank[:-3] < 0.4))[:1] + 3:
            # Unlike the darker tiles of a mosaic, paper has no noise, and its writing is bold.
            is_written = np.ptp(low[row:]) > 0.7 and np.median(np.abs(np.diff(low[row:]))) < 0.002
            if is_written and blank[: row - 2].mean() < 0.4 and blank[row:].mean() > 0.6:
                strip[first + row - 2 :] = True
    return strip
