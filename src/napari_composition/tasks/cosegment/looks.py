"""Cheap cues for whether a picture is a field of small objects. They need no kernel compiled."""

from functools import lru_cache, reduce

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
_STRONG, _LONGEST_STRAND = 0.4, 0.45  # shares of the usual contrast, and of the side
_LEAST_HEAPED = 12  # pixels
_LEAST_OBJECT = 0.02  # of the picture
_ONE_HUE = 6.5
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def looks(rgb: NDArray[np.uint8]) -> dict[str, float]:
    """A field has many thin things of one dye, which recur at any angle on a calm ground."""
    small = reduced(rgb)
    grey, colours = _grey(small), small.reshape(-1, 3).astype(np.float32)
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    slope = cv2.Scharr(smooth, -1, 1, 0) + 1j * cv2.Scharr(smooth, -1, 0, 1)
    strength = np.abs(slope) + 1e-3
    cells = resize(strength, (8, 8)) + 1
    # The usual stains absorb green most. The shades of one dye lie on a line, of two on a plane.
    variances = np.linalg.eigvalsh(np.cov(colours.T)).clip(1e-3)
    flatness, linearity = -np.log(variances[:2] / variances[2] + 1e-3)
    purple = np.mean(colours[:, ::2].min(1) - colours[:, 1] > 3)
    stained = (purple * np.clip(flatness - 3, 0, 1)) ** 4
    figure, strands = _figure(grey), _strands(smooth)
    thickness = np.log(cv2.distanceTransform(figure, cv2.DIST_L2, 5).max().clip(1, _SIDE / 2))
    cues = {
        "bias": 1.0,
        "blobs": _blobs(smooth, strength**2),
        "specks": _specks(_grey(reduced(rgb, _SPECKLED_SIDE))),
        "composition error": _composition_error(reduced(grey, _PATCHED_SIDE).astype(np.float32)),
        "centred": np.log(cells[2:6, 2:6].mean() / cells.mean()),
        "stained": stained,
        "dyed thickness": max(np.clip(linearity / 2 - 2, 0, 1), stained) * thickness,
        "paper": np.mean(cv2.erode(small.min(2), _NEIGHBOURS) > 250),  # as in drawings
        "one outline": _one_outline(figure, strength**2) * max(1 - strands, 0),  # and no well
    }
    # Grey alone says nothing, since photographs come in grey too.
    chroma = (reduce(np.maximum, colours.T) - reduce(np.minimum, colours.T)).mean()
    is_tinted = linearity > _ONE_HUE and chroma > colours.mean()  # one channel, shown in green, say
    if chroma >= 1 and not is_tinted:
        return cues | dict.fromkeys(
            ("plain grey", "grey strands", "grey right angles", "heap"), 0.0
        )
    return cues | {
        "plain grey": np.clip(_plainness(grey) - 1, 0, 1),
        "grey strands": strands,
        "grey right angles": abs(np.sum(strength * (slope / strength) ** 4)) / strength.sum(),
        "heap": _heap(strength),  # in colour, that could as well be a bed of flowers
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
    low, high = np.percentile(picture, [0.2, 99.8])
    levels = np.linspace(low, high, _LEVELS + 2)[1:-1]
    total, best = energy.sum() + 1e-6, 0.0
    for level in levels:
        above = (picture > level).view(np.uint8)
        rim = cv2.morphologyEx(above, cv2.MORPH_GRADIENT, _NEIGHBOURS) > 0
        for mask in (above, 1 - above):
            parts, _, ovality = _ovals(mask)
            owners = cv2.dilate(parts.astype(np.uint16), _NEIGHBOURS)[rim]
            shares = (np.bincount(owners, energy[rim], len(ovality)) / total * ovality)[1:]
            best = max(best, shares.sum() * np.log(_count(shares)))
    return float(best)


def _heap(strength: NDArray) -> float:
    """As `_blobs`, for things that no level parts: the share of the area in ovals between edges."""
    relative, best = strength / (cv2.GaussianBlur(strength, (0, 0), 4) + 0.1 * strength.mean()), 0.0
    for level in (0.7, 1.0):
        _, area, ovality = _ovals((relative < level).view(np.uint8))
        shares = (area / strength.size * ovality * (area >= _LEAST_HEAPED))[1:]
        best = max(best, shares.sum() * np.log(_count(shares)))
    return float(best)


def _ovals(mask: NDArray[np.uint8]) -> tuple[NDArray, NDArray, NDArray]:
    """The mask's parts; each one's area; and from 0 to 1, how nearly it is a small oval."""
    count, parts, stats, middles = cv2.connectedComponentsWithStats(mask, connectivity=4)
    area, (x, y) = stats[:, cv2.CC_STAT_AREA].clip(1), np.nan_to_num(middles.T)
    flat = parts.ravel().astype(np.intp)
    yy, xx, xy = (np.bincount(flat, each, count) / area for each in _products(mask.shape))
    spread = (yy - y**2 + 1 / 12) * (xx - x**2 + 1 / 12) - (xy - x * y) ** 2
    ovality = np.minimum(area / (4 * np.pi * np.sqrt(spread.clip(1e-3))), 1) ** 4
    is_small = stats[:, 2:4].max(1) < _LARGEST_BLOB * np.sqrt(mask.size)
    return parts, area, ovality * is_small * (area >= _LEAST_AREA)


@lru_cache(maxsize=8)
def _products(shape: tuple[int, ...]) -> tuple[NDArray, ...]:
    rows, columns = np.indices(shape, float).reshape(2, -1)
    return rows**2, columns**2, rows * columns


def _specks(grey: NDArray[np.uint8]) -> float:
    """As `_blobs`, for dots that are too small for that, less the share of the opposite ones."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    detail, found = smooth - cv2.medianBlur(grey, _SPECK_WINDOW), []
    for side in (detail, -detail):
        _, _, stats, held = _strong_parts(np.maximum(side, 0) ** 2)
        width, height, area = stats.T
        found.append(held * (area >= 4) * (np.maximum(width, height) < 2.2 * np.sqrt(area)))
    fewer, more = sorted(found, key=np.sum)
    share = (more.sum() - fewer.sum()) / (np.square(detail) + 0.1).sum()
    return float(share * np.log(_count(more)))


def _strands(smooth: NDArray[np.float32]) -> float:
    """As `_blobs`, for thin things such as worms, on a clean ground. A well's rim is none."""
    disc, best = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_SPECK_WINDOW,) * 2), 0.0
    grain = np.abs(smooth - cv2.GaussianBlur(smooth, (0, 0), 1.5))
    for hat in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT):
        energy = cv2.morphologyEx(smooth, hat, disc) ** 2
        level, parts, stats, held = _strong_parts(energy)
        held *= (stats[:, 2] >= 8) & (stats[:, :2].max(1) < _LONGEST_STRAND * _SIDE)
        is_ground = cv2.dilate(parts, _NEIGHBOURS, iterations=2) == 0
        noise = np.percentile(grain[is_ground], 75) if is_ground.any() else grain.mean()
        cleanness = np.clip(np.log((level + 1) / (noise + 0.3)) - 2.5, 0, 2)
        best = max(best, cleanness * held.sum() / (energy.sum() + 1e-3) * np.log(_count(held)))
    return float(min(best, 2))


def _strong_parts(energy: NDArray) -> tuple[float, NDArray[np.uint8], NDArray, NDArray]:
    """The details' usual contrast; their mask; each one's width, height and area; its energy."""
    level = float(np.sqrt(np.square(energy).sum() / (energy.sum() + 1e-6)))
    strong = (energy > (_STRONG * level) ** 2).view(np.uint8)
    count, parts, stats, _ = cv2.connectedComponentsWithStats(strong, connectivity=4)
    return level, strong, stats[1:, 2:], np.bincount(parts.ravel(), energy.ravel(), count)[1:]


def _figure(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The brighter or the darker part, whichever has less of the border."""
    mask = cv2.threshold(cv2.GaussianBlur(grey, (0, 0), 1.5), 0, 1, cv2.THRESH_OTSU)[1]
    return 1 - mask if np.r_[mask[0], mask[-1], mask[:, 0], mask[:, -1]].mean() > 0.5 else mask


def _one_outline(figure: NDArray[np.uint8], energy: NDArray) -> float:
    """The share of the edges that lie along the convex hull of the largest part, if it is large."""
    outlines = cv2.findContours(figure, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hulls = [cv2.convexHull(each) for each in outlines]
    hull = max(hulls, key=cv2.contourArea, default=None)
    if hull is None or cv2.contourArea(hull) < _LEAST_OBJECT * figure.size:
        return 0.0
    band = cv2.polylines(np.zeros_like(figure), [hull], True, 1, 7)
    return float(energy[band > 0].sum() / (energy.sum() + 1))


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
