"""Cheap cues for whether a picture is a field of small objects. They need no kernel compiled."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize

_SIDE = 128
_GROUND_WINDOW, _DETAIL_WINDOW = 31, 13
_FAINT, _LEAST_DETAILS = 0.5, 4
_MOST_SKEW, _MOST_CALM, _MOST_PARTS = 1.5, 2.0, 10
_EVEN = 0.3  # detail that varies less than this across the picture counts as evenly spread


def looks(rgb: NDArray[np.uint8]) -> dict[str, float]:
    """Fields have many separate details, all bright or all dark, at any angle on a calm ground."""
    grey = _small_grey(rgb)
    ground = cv2.medianBlur(grey, _GROUND_WINDOW).astype(np.float32)
    detail = grey.astype(np.float32) - cv2.medianBlur(grey, _DETAIL_WINDOW)
    bright, dark = (np.mean(np.maximum(side, 0) ** 2) + 0.01 for side in (detail, -detail))
    unrest = np.median(np.abs(ground - np.median(ground)))
    strong = (detail if bright > dark else -detail) > 1.5 * detail.std()
    cells = resize(np.abs(detail), (4, 4))
    skew = min(abs(np.log(bright / dark)) / 2, _MOST_SKEW)
    calm = min(np.log((detail.std() + 0.5) / (unrest + 0.5)), _MOST_CALM)
    is_grey = np.ptp(rgb[::16, ::16], axis=2).mean() < 1
    return {
        "plainness": skew + calm,
        # Grey alone says nothing, since photographs come in grey too.
        "plain grey": is_grey * np.clip(skew + calm - 1, 0, 1),
        "parts": np.log(min(_parts(strong), _MOST_PARTS) + 1),
        "grain": _grain(grey),
        "evenness": max(np.log(_EVEN * (cells.mean() + 0.1) / (cells.std() + 0.1)), 0),
    }


def details(rgb: NDArray[np.uint8], polarity: int) -> NDArray[np.bool_]:
    """Roughly where the small bright (1) or dark (-1) things are, if there are several."""
    ground = resize(cv2.medianBlur(_small_grey(rgb), _GROUND_WINDOW), rgb.shape)
    contrast = polarity * (rgb.mean(2) - ground)
    found = contrast > _FAINT * contrast.std()
    return found & (_parts(found) >= _LEAST_DETAILS)


def _small_grey(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    zoom = _SIDE / np.sqrt(rgb[..., 0].size)
    small = resize(rgb, tuple(max(1, round(side * zoom)) for side in rgb.shape[:2]))
    return cv2.transform(small, np.full((1, 3), 1 / 3))


def _parts(mask: NDArray[np.bool_]) -> float:
    """The number of separate parts, where crumbs count for little."""
    stats = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)[2]
    areas = stats[1:, cv2.CC_STAT_AREA].astype(float)
    return areas.sum() ** 2 / max(areas @ areas, 1)


def _grain(grey: NDArray[np.uint8]) -> float:
    """From 0 to 1: how far all edges run in one direction, as those of a horizon do."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    slope = cv2.Scharr(smooth, -1, 1, 0) + 1j * cv2.Scharr(smooth, -1, 0, 1)
    strength = np.abs(slope) + 1e-6
    return float(abs(np.sum(slope**2 / strength)) / strength.sum())
