"""Fields of many small objects, which differ from their surroundings in one direction."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from skimage.filters import threshold_otsu

from ...descriptors.colour import to_lab
from ...images.hints import Strokes
from ...images.pixels import resize
from ...segmentation import graphcut
from ...segmentation.evidence import log_odds_of
from ...segmentation.outline import finished, pinned
from ...segmentation.settings import GraphCut
from ...segmentation.superpixels import Superpixels

BRIGHT, DARK = 1, -1
_COARSE_SIDE = 128
_WINDOW, _SURVEY_WINDOW = 31, 13  # on the coarse image
_REFINEMENTS = 2
_THIN, _WIDE = 0.031, 0.29  # of the image's side
_EDGE_LEVEL = 0.6  # of Otsu's threshold, which cuts blurred objects too tightly
_NOISE_SIGMAS = 6.5
_STEEPNESS = 4.0
_SPECK = 0.04
_SPOT_VETO = 3.0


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
        # Near the rim of a well the median is blurred. Openings are not: whatever is thin rises
        # above the background, and a mere step does not.
        background = resize(self.background, rgb.shape)
        contrast = signal - background.clip(_opening(signal, _WIDE), _opening(signal, _THIN))
        # Without spots Otsu would split the noise, whose size shows in steps between pixels.
        noise = np.median(np.abs(signal[::3, 3:] - signal[::3, :-3])) * 1.05
        level = max(_EDGE_LEVEL * _otsu(contrast), _NOISE_SIGMAS * float(noise), 1.0)
        return _STEEPNESS * np.minimum(contrast / np.float32(level) - 1, 1.5)


@dataclass(frozen=True)
class SpotField:
    """Spots are finer than superpixels. Their contrast outlines them; cues only weigh them."""

    superpixels: Superpixels
    spots: Spots
    contrast: NDArray[np.floating]  # log odds of each superpixel's share of spot pixels
    for_superpixels: NDArray[np.floating]

    @classmethod
    def of(cls, superpixels: Superpixels, rgb: NDArray[np.uint8], polarity: int) -> Self:
        spots = Spots.of(rgb, polarity)
        contrast = log_odds_of(superpixels.pool(expit(spots.log_odds(rgb))))
        return cls(superpixels, spots, contrast, np.zeros_like(contrast))

    def log_odds(self) -> NDArray[np.floating]:
        return self.contrast + self.for_superpixels

    def picture(self, by_superpixel: NDArray, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self.spots.log_odds(rgb) + self.superpixels.paint(
            by_superpixel - self.contrast, rgb.shape
        )

    def plus(self, cue: NDArray[np.floating]) -> Self:
        """A cue can only tell against spots: those for which it is far below the usual."""
        mass = expit(self.contrast) * self.superpixels.areas
        shortfall = cue - mass @ cue / mass.sum() + _SPOT_VETO
        return replace(self, for_superpixels=self.for_superpixels + np.minimum(shortfall, 0))

    def outline(
        self,
        settings: GraphCut,
        odds: NDArray,
        small: NDArray,
        full: NDArray,
        strokes: Strokes | None,
    ) -> NDArray[np.bool_]:
        rgb = resize(full, graphcut.pyramid_shapes(small.shape, full.shape[:2])[-1])
        log_odds, smoothness = pinned(self.picture(odds, rgb), strokes), settings.smoothness
        free = np.abs(log_odds) < min(3 * smoothness, 3.9)
        mask = tidy(graphcut.cut_pixels(to_lab(rgb), log_odds, log_odds > 0, free, smoothness))
        return finished(mask, full.shape[:2], strokes)


@dataclass(frozen=True)
class Survey:
    """How much one image looks like a field of spots."""

    skew: float  # log ratio of bright to dark local contrast
    fit: float  # correlation of the spots' outlines with the image's edges
    count: float  # of spots, where crumbs count for little
    cover: float  # their share of the image

    @classmethod
    def of(cls, rgb: NDArray[np.uint8]) -> "Survey":
        signal = _signal(rgb, BRIGHT)
        contrast = signal - resize(_median(_coarse(signal), _SURVEY_WINDOW), rgb.shape)
        bright, dark = (np.mean(np.maximum(side, 0) ** 2) + 0.01 for side in (contrast, -contrast))
        polarity = BRIGHT if bright > dark else DARK
        fine = polarity * contrast > _EDGE_LEVEL * _otsu(polarity * contrast)
        outlines = _slope(cv2.GaussianBlur(fine.astype(np.float32), (5, 5), 1))
        fit = np.corrcoef(_slope(signal).ravel(), outlines.ravel())[0, 1] if outlines.any() else 0
        spots = Spots.of(rgb, polarity).log_odds(rgb) > 0
        areas = _parts(spots)[1][1:]
        count = areas.sum() ** 2 / max(areas @ areas, 1)
        return cls(float(np.log(bright / dark) / 2), fit, count, float(spots.mean()))


def field_polarity(surveys: Sequence[Survey], trust: float) -> int | None:
    """BRIGHT or DARK if the images are fields of spots, and None if they show large objects.

    `trust` is how well the collection bears out that objects are central.
    """
    skew, fit, count, cover = np.median([astuple(survey) for survey in surveys], axis=0)
    clear = count > 4.5 and abs(skew) > 0.5 and fit > 0.58
    scattered = count > 4.5 and abs(skew) > 0.25 and fit > 0.45 and trust < 0.1
    sparse = cover < 0.03 and abs(skew) > 1.2
    return (BRIGHT if skew > 0 else DARK) if clear or scattered or sparse else None


def tidy(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The mask without specks and pinholes that are tiny beside its typical spot."""
    areas = np.sort(_parts(mask)[1][1:])
    if not len(areas):
        return mask
    smallest = _SPECK * areas[np.searchsorted(areas.cumsum(), areas.sum() / 4)]
    for _ in range(2):  # once for specks, and once more, inverted, for holes
        labels, areas = _parts(mask)
        mask = ~(mask & (areas >= smallest).take(labels))
    return mask


def _parts(mask: NDArray[np.bool_]) -> tuple[NDArray, NDArray]:
    """Connected parts as labels, and the area under each label."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    return labels, stats[:, cv2.CC_STAT_AREA].astype(float)


def _signal(rgb: NDArray[np.uint8], polarity: int) -> NDArray[np.float32]:
    mixing = np.array([[polarity / 3] * 3 + [255 * (polarity == DARK)]], np.float32)
    return cv2.GaussianBlur(cv2.transform(rgb.astype(np.float32), mixing), (5, 5), 0.7)


def _coarse(signal: NDArray) -> NDArray:
    factor = _COARSE_SIDE / np.sqrt(signal.size)
    return resize(signal, tuple(max(1, round(side * factor)) for side in signal.shape))


def _median(signal: NDArray, window: int) -> NDArray[np.float32]:
    return cv2.medianBlur(np.clip(signal + 0.5, 0, 255).astype(np.uint8), window).astype(np.float32)


def _opening(signal: NDArray, share: float) -> NDArray:
    square = np.ones((int(share * np.sqrt(signal.size)) | 1,) * 2, np.uint8)
    return cv2.morphologyEx((signal + 0.5).astype(np.uint8), cv2.MORPH_OPEN, square)


def _otsu(contrast: NDArray) -> float:
    counts = np.bincount(np.clip(contrast + 0.5, 0, 255).astype(np.uint8).ravel())
    return float(threshold_otsu(hist=counts)) + 0.5 if np.count_nonzero(counts) > 1 else np.inf


def _slope(picture: NDArray) -> NDArray[np.float32]:
    return cv2.magnitude(cv2.Sobel(picture, -1, 1, 0), cv2.Sobel(picture, -1, 0, 1))
