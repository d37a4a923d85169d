"""Fits two weights of upscaling by exhaustive search. The score is the PSNR of the brightness.

A group is one image. Its kernel comes from all of it, and a crop of 96 pixels each way is enlarged.
"""

from dataclasses import asdict, dataclass
from functools import cache

import numpy as np
from optics import decibels, read

from napari_composition.optics.denoise import noise_level
from napari_composition.optics.intensities import LUMA
from napari_composition.optics.patches import most_textured_window
from napari_composition.tasks.upscale import lens
from napari_composition.tasks.upscale.enlarge import NOISE_FLOOR, enlarge
from napari_composition.tasks.upscale.weights import WEIGHTS, UpscaleWeights

from .grid_search import best

GRID = {"widening": (1, 1.2, 1.4), "detail_error": (0.03, 0.06, 0.12)}


@dataclass(frozen=True, eq=False)
class Case:
    low: np.ndarray
    high: np.ndarray


@cache
def kernel_of(case, widening):
    return lens.gaussian(lens.estimate_covariance(case.low, lambda: None, widening), 2)


@cache
def psnr(case, weights):
    window = most_textured_window(case.low, 96)
    truth = case.high[tuple(slice(2 * side.start, 2 * side.stop) for side in window)]
    crop, kernel = case.low[window][..., None], kernel_of(case, weights.widening)
    noise = np.full(crop.shape[:2], np.hypot(noise_level(case.low), NOISE_FLOOR), np.float32)
    large = enlarge(
        crop, kernel, 2, noise, lambda: None, recurrence=True, detail_error=weights.detail_error
    )
    return decibels(np.mean((large[..., 0] - truth)[8:-8, 8:-8] ** 2))


def groups(data):
    def brightness(size, path):
        return read(data / "upscale" / size / path.name) @ LUMA / 255

    paths = sorted((data / "upscale/low").iterdir())
    return {path.stem: Case(brightness("low", path), brightness("high", path)) for path in paths}


def fit(groups):
    return asdict(best(WEIGHTS, GRID, groups, lambda case, weights: -psnr(case, weights)))


def score(weights, group):
    return psnr(group, UpscaleWeights(**weights))
