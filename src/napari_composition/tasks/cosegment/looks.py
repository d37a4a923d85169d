"""Cheap cues for whether a picture is a field of small objects. They need no kernel compiled."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...images.pixels import resize, shape_with_area

_SIDE, _PATCHED_SIDE, _SPECKLED_SIDE = 128, 43, 256
_GROUND_WINDOW, _DETAIL_WINDOW, _SPECK_WINDOW = 31, 13, 9
_FAINT, _LEAST_DETAILS = 0.5, 4
_MOST_SKEW, _MOST_CALM = 1.5, 2.0
_LEVELS, _LEAST_AREA, _LARGEST_BLOB = 7, 5, 0.35  # the last is a share of the side
_PATCH, _PATCHES, _FAR = 7, 48, 0.25  # likewise
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def looks(rgb: NDArray[np.uint8]) -> dict[str, float]:
    """A field has many blobs of one dye, which recur at any angle, anywhere on a calm ground."""
    small = reduced(rgb)
    grey, colours = _grey(small), small.reshape(-1, 3).astype(np.float32)
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    energy = cv2.Scharr(smooth, -1, 1, 0) ** 2 + cv2.Scharr(smooth, -1, 0, 1) ** 2
    cells = resize(np.sqrt(energy), (8, 8)) + 1
    centred = np.log(cells[2:6, 2:6].mean() / cells.mean())
    # The usual stains absorb green most. The shades of one dye lie on a line, of two on a plane.
    variances = np.linalg.eigvalsh(np.cov(colours.T)).clip(1e-3)
    flatness, linearity = -np.log(variances[:2] / variances[2] + 1e-3)
    stained = np.mean(colours[:, ::2].min(1) - colours[:, 1] > 3) * np.clip(flatness - 3, 0, 1)
    dyed = max(np.clip(linearity / 2 - 2, 0, 1), stained**4)
    plainness, is_grey = _plainness(grey), np.ptp(colours, axis=1).mean() < 1
    return {
        "bias": 1.0,
        "blobs": _blobs(smooth, energy),
        "dyed blobs": dyed * _blobs(smooth - cv2.GaussianBlur(smooth, (0, 0), 5), energy),
        "specks": _specks(_grey(reduced(rgb, _SPECKLED_SIDE))),
        "composition error": _composition_error(reduced(grey, _PATCHED_SIDE).astype(np.float32)),
        "plainness": plainness,
        # Grey alone says nothing, since photographs come in grey too.
        "plain grey": is_grey * np.clip(plainness - 1, 0, 1),
        "centred": centred,
        "stained": stained,
        "stained and centred": stained * centred,
        "paper": float(np.mean(cv2.erode(small.min(2), _NEIGHBOURS) > 250)),  # as in drawings
    }


def details(rgb: NDArray[np.uint8], polarity: int) -> NDArray[np.bool_]:
    """Roughly where the small bright (1) or dark (-1) things are, if there are several."""
    ground = resize(cv2.medianBlur(_grey(reduced(rgb)), _GROUND_WINDOW), rgb.shape)
    contrast = polarity * (rgb.mean(2) - ground)
    found = contrast > _FAINT * contrast.std()
    stats = cv2.connectedComponentsWithStats(found.view(np.uint8), connectivity=4)[2]
    return found & (_count(stats[1:, cv2.CC_STAT_AREA].astype(float)) >= _LEAST_DETAILS)


def reduced(picture: NDArray[np.uint8], side: int = _SIDE) -> NDArray[np.uint8]:
    """With as many pixels as a square of that side, and always room for a patch."""
    return resize(picture, tuple(max(n, _PATCH) for n in shape_with_area(picture.shape, side**2)))


def _grey(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return cv2.transform(rgb, np.full((1, 3), 1 / 3))


def _plainness(grey: NDArray[np.uint8]) -> float:
    """High if the details are all bright or all dark, and the ground is calm."""
    ground = cv2.medianBlur(grey, _GROUND_WINDOW).astype(np.float32)
    detail = grey.astype(np.float32) - cv2.medianBlur(grey, _DETAIL_WINDOW)
    bright, dark = (np.mean(np.maximum(side, 0) ** 2) + 0.01 for side in (detail, -detail))
    unrest = np.median(np.abs(ground - np.median(ground)))
    skew = min(abs(np.log(bright / dark)) / 2, _MOST_SKEW)
    return float(skew + min(np.log((detail.std() + 0.5) / (unrest + 0.5)), _MOST_CALM))


def _blobs(picture: NDArray, energy: NDArray) -> float:
    """The share of the edges that small ovals hold, times the log of their number.

    They are cut at the level that gives most, whether bright or dark.
    """
    levels = np.linspace(*np.percentile(picture, [0.2, 99.8]), _LEVELS + 2)[1:-1]
    rows, columns = np.indices(picture.shape, float).reshape(2, -1)
    products, total, best = (rows**2, columns**2, rows * columns), energy.sum() + 1e-6, 0.0
    for level in levels:
        above = (picture > level).view(np.uint8)
        rim = cv2.morphologyEx(above, cv2.MORPH_GRADIENT, _NEIGHBOURS) > 0
        for mask in (above, 1 - above):
            count, parts, stats, middles = cv2.connectedComponentsWithStats(mask, connectivity=4)
            area, (x, y) = stats[:, cv2.CC_STAT_AREA].clip(1), np.nan_to_num(middles.T)
            yy, xx, xy = (np.bincount(parts.ravel(), each, count) / area for each in products)
            spread = (yy - y**2 + 1 / 12) * (xx - x**2 + 1 / 12) - (xy - x * y) ** 2
            ovality = np.minimum(area / (4 * np.pi * np.sqrt(spread.clip(1e-3))), 1) ** 4
            is_small = stats[:, 2:4].max(1) < _LARGEST_BLOB * np.sqrt(picture.size)
            owners = cv2.dilate(parts.astype(np.uint16), _NEIGHBOURS)[rim]
            shares = np.bincount(owners, energy[rim], count) / total
            shares = (shares * ovality * is_small * (area >= _LEAST_AREA))[1:]
            best = max(best, shares.sum() * np.log(_count(shares)))
    return float(best)


def _specks(grey: NDArray[np.uint8]) -> float:
    """As `_blobs`, for dots that are too small for that, less the share of the opposite ones."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    detail, found = smooth - cv2.medianBlur(grey, _SPECK_WINDOW), []
    for side in (detail, -detail):
        energy = np.maximum(side, 0) ** 2
        strong = side > 0.4 * np.sqrt(np.square(energy).sum() / (energy.sum() + 1e-6))
        count, parts, stats, _ = cv2.connectedComponentsWithStats(
            strong.view(np.uint8), connectivity=4
        )
        width, height, area = stats[1:, 2:].T
        is_dot = (area >= 4) & (np.maximum(width, height) < 2.2 * np.sqrt(area))
        found.append(np.bincount(parts.ravel(), energy.ravel(), count)[1:] * is_dot)
    fewer, more = sorted(found, key=np.sum)
    share = (more.sum() - fewer.sum()) / (np.square(detail) + 0.1).sum()
    return float(share * np.log(_count(more)))


def _composition_error(grey: NDArray[np.float32]) -> float:
    """How badly the picture's patches, turned by a quarter or a half, are found far away in it."""
    windows = sliding_window_view(grey, (_PATCH, _PATCH))
    patches = (windows - windows.mean((2, 3), keepdims=True)).reshape(-1, _PATCH, _PATCH)
    vectors, energy = patches.reshape(len(patches), -1), np.square(patches).sum((1, 2)) + 1e-3
    running = np.cumsum(energy, dtype=float)
    picks = np.searchsorted(running, (np.arange(_PATCHES) + 0.5) / _PATCHES * running[-1])
    y, x = np.divmod(np.arange(len(patches)), windows.shape[1])
    is_far = np.hypot(y[picks, None] - y, x[picks, None] - x) > _FAR * np.sqrt(grey.size)
    turned = np.array([np.rot90(patches[picks], quarters, (1, 2)) for quarters in (1, 2)])
    errors = 1 - 2 * turned.reshape(2, _PATCHES, -1) @ vectors.T / (energy[picks, None] + energy)
    return float(np.log(errors.min(2, where=is_far, initial=1).clip(0) + 0.02).mean())


def _count(sizes: NDArray) -> float:
    """The number of separate parts, where crumbs count for little. It is at least 1."""
    return float(max(sizes.sum() ** 2 / (sizes @ sizes + 1e-12), 1))
