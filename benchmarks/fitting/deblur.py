"""Fits two weights of the kernel's estimate by exhaustive search. The score is the PSNR.

A group is one scene with one of its kernels, in a crop of at most 256 pixels each way. The other
constants of the estimate keep their values, so they are not held out.
"""

from dataclasses import asdict, dataclass
from functools import cache

import numpy as np
from optics import aligned_error, blurred_set, decibels

import napari_composition as nc
from napari_composition.formats.intake import as_collection
from napari_composition.optics.intensities import Intensities
from napari_composition.optics.patches import most_textured_window
from napari_composition.tasks.deblur.estimation import WEIGHTS, DeblurWeights, Pyramid
from napari_composition.tasks.deblur.kernels import recentre

from .grid_search import best

GRID = {"edge_cost": (0.25, 0.5, 1), "variance_share": (0, 0.2)}


@dataclass(frozen=True, eq=False)
class Case:
    blurred: np.ndarray
    sharp: np.ndarray


@cache
def psnr(case, weights):
    grey, ceiling = Intensities.read(as_collection(case.blurred)[0]).grey()
    pyramid = Pyramid(grey, ceiling, lambda: None, recurrence=True, fitted=weights)
    kernel = recentre(pyramid.polished(pyramid.estimate()[-1]))
    return decibels(aligned_error(nc.deconvolve(case.blurred, kernel), case.sharp, 15))


def groups(data):
    found = {}
    for name, step in (("levin", 5), ("sun", 4)):
        for stem, blurred, sharp, _ in list(blurred_set(data, name))[::step]:
            window = most_textured_window(np.float32(blurred), 256)
            found[f"{name}/{stem}"] = Case(blurred[window], sharp[window])
    return found


def fit(groups):
    return asdict(best(WEIGHTS, GRID, groups, lambda case, weights: -psnr(case, weights)))


def score(weights, group):
    return psnr(group, DeblurWeights(**weights))
