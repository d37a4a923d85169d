"""Fields of many small objects, which differ from their surroundings in one direction."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.filters import threshold_otsu

from ..core.pixels import resize

BRIGHT, DARK = 1, -1
_COARSE_SIDE = 128
_WINDOW, _SURVEY_WINDOW = 31, 13  # on the coarse image
_REFINEMENTS = 2
_EDGE_LEVEL = 0.6  # of Otsu's threshold, which cuts blurred objects too tightly
_NOISE_SIGMAS = 4.0
_STEEPNESS = 4.0


@dataclass(frozen=True)
class Spots:
    """The background of one image, and whether its spots are brighter or darker."""

    polarity: int
    background: NDArray[np.float32]

    @classmethod
    def of(cls, rgb: NDArray[np.uint8], polarity: int) -> "Spots":
        coarse = remainder = _coarse(_signal(rgb, polarity))
        background = _median(coarse, _WINDOW)
        for _ in range(_REFINEMENTS):
            # Crowded spots pull the median up. Sink them below it, and take it again.
            contrast = coarse - background
            sunk = background + 2 * np.minimum(contrast, 0).mean()
            remainder = np.where(contrast > _otsu(contrast) / 2, sunk, coarse)
            background = _median(remainder, _WINDOW)
        return cls(polarity, background)

    def log_odds(self, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        """For each pixel of the image, at any size."""
        signal = _signal(rgb, self.polarity)
        contrast = signal - resize(self.background, rgb.shape)
        # Without spots Otsu would split the noise, whose size shows in steps between pixels.
        noise = np.median(np.abs(signal[::3, 3:] - signal[::3, :-3])) * 1.05
        level = max(_EDGE_LEVEL * _otsu(contrast), _NOISE_SIGMAS * float(noise), 1.0)
        return _STEEPNESS * np.minimum(contrast / np.float32(level) - 1, 1.5)


@dataclass(frozen=True)
class Survey:
    """How much one image looks like a field of spots."""

    skew: float  # log ratio of bright to dark local contrast
    count: float  # of spots, where crumbs count for little
    fit: float  # correlation of the spots' outlines with the image's edges

    @classmethod
    def of(cls, rgb: NDArray[np.uint8]) -> "Survey":
        signal = _signal(rgb, BRIGHT)
        contrast = signal - resize(_median(_coarse(signal), _SURVEY_WINDOW), rgb.shape)
        bright, dark = (
            np.square(np.maximum(side, 0)).mean() + 0.01 for side in (contrast, -contrast)
        )
        contrast *= 1 if bright > dark else -1
        mask = (contrast > _EDGE_LEVEL * _otsu(contrast)).astype(np.uint8)
        areas = cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA].astype(float)
        outlines = _slope(cv2.GaussianBlur(mask.astype(np.float32), (5, 5), 1))
        fit = (
            cv2.matchTemplate(_slope(signal), outlines, cv2.TM_CCOEFF_NORMED).item()
            if mask.any()
            else 0
        )
        return cls(float(np.log(bright / dark) / 2), areas.sum() ** 2 / max(areas @ areas, 1), fit)


def field_polarity(surveys: Sequence[Survey], trust: float) -> int | None:
    """BRIGHT or DARK if the images are fields of spots, and None if they show large objects.

    `trust` is how well the collection bears out that objects are central.
    """
    skew, count, fit = np.median([(one.skew, one.count, one.fit) for one in surveys], axis=0)
    clear = abs(skew) > 0.7 and fit > 0.68
    likely = abs(skew) > 0.2 and fit > 0.5 and trust < 0.1
    return (BRIGHT if skew > 0 else DARK) if count > 4 and (clear or likely) else None


def _signal(rgb: NDArray[np.uint8], polarity: int) -> NDArray[np.float32]:
    mixing = np.array([[polarity / 3] * 3 + [255 * (polarity == DARK)]], np.float32)
    return cv2.GaussianBlur(cv2.transform(rgb.astype(np.float32), mixing), (5, 5), 0.7)


def _coarse(signal: NDArray) -> NDArray:
    factor = _COARSE_SIDE / np.sqrt(signal.size)
    return resize(signal, tuple(max(1, round(side * factor)) for side in signal.shape))


def _median(signal: NDArray, window: int) -> NDArray[np.float32]:
    return cv2.medianBlur(np.clip(signal + 0.5, 0, 255).astype(np.uint8), window).astype(np.float32)


def _otsu(contrast: NDArray) -> float:
    counts = np.bincount(np.clip(contrast + 0.5, 0, 255).astype(np.uint8).ravel())
    return float(threshold_otsu(hist=counts)) + 0.5 if np.count_nonzero(counts) > 1 else np.inf


def _slope(picture: NDArray) -> NDArray[np.float32]:
    return cv2.magnitude(cv2.Sobel(picture, -1, 1, 0), cv2.Sobel(picture, -1, 0, 1))
