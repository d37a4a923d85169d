"""The weights of Find irregularities' two cues of the surface, on DATA/defects.

They are fitted to faults that are drawn on the good tiles, and scored on the real ones. A group is
a third of the tiles, and its score is their mean AUROC over splits of the good tiles into
references and tests. AUROC does not see outlines, so the blurs are kept.
"""

from dataclasses import asdict, replace

import numpy as np
from faults import FAULTS
from irregular_accuracy import joined, parted, tiles
from scipy.optimize import minimize
from scipy.special import expit

import napari_composition as nc
from napari_composition.execution.job import Job
from napari_composition.tasks.find_irregular.cues import DEFAULT_CUES, SURFACE_CUES
from napari_composition.tasks.find_irregular.maps import calibrate
from napari_composition.tasks.find_irregular.settings import Maps
from napari_composition.tasks.find_irregular.stages import REGIONS
from napari_composition.tasks.find_irregular.weights import WEIGHTS

CUES = (*DEFAULT_CUES, *SURFACE_CUES)
SHARPNESS = 10  # of the soft comparison of two log scores, which makes the fit smooth
RIDGE = 0.05


def groups(data):
    """For each split, each cue's peaks on the good tiles, on real faults and on drawn ones."""
    found = {f"tiles/{n}": [] for n in range(3)}
    for references, sets in tiles(data, 3, drawn=True):
        costs = nc.find_irregular(joined(sets), references).values[REGIONS]
        peaks = parted(np.transpose([_peaks(costs[0], own) for own in costs]), sets)
        for n, group in enumerate(found.values()):
            group.append({name: own[n::3] for name, own in peaks.items()})
    return found


def _peaks(finest, own):
    def weighed(costs, weight):
        cue = replace(
            costs.composer.cue, weights=replace(costs.composer.cue.weights, weight=weight)
        )
        return replace(costs, composer=replace(costs.composer, cue=cue))

    found = calibrate(Job(), Maps(), [weighed(finest, 0), weighed(own, 1)])
    return [grid.max() / np.median(found.regular) + 1e-3 for grid in found.grids]


def _margins(shares, group, kinds):
    """The log ratio of the scores of each faulty tile and each good one of its split."""
    scores = [
        {name: np.linalg.norm(own * shares, axis=1) for name, own in split.items()}
        for split in group
    ]
    ratios = [split[kind][:, None] / split["good"] for split in scores for kind in kinds]
    return np.log(np.concatenate(ratios, None))


def fit(groups):
    def loss(logs):
        margins = [_margins(np.r_[1, 1, 1, np.exp(logs)], group, FAULTS) for group in groups]
        return RIDGE * logs @ logs - expit(SHARPNESS * np.concatenate(margins)).mean()

    logs = minimize(loss, np.zeros(len(SURFACE_CUES))).x
    weights = {family: asdict(own) for family, own in WEIGHTS.items()}
    for name, share in zip(SURFACE_CUES, np.exp(logs).round(2).tolist(), strict=True):
        weights["handcrafted"]["cues"][name]["weight"] = share
    return weights


def score(weights, group):
    shares = [weights["handcrafted"]["cues"][name]["weight"] for name in CUES]
    return np.mean(_margins(shares, group, ["real"]) > 0)
