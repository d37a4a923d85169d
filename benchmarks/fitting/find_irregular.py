"""The weights of Find irregularities' two cues of the surface, on DATA/defects.

The data has one kind of product and one picture of each tile, so a group is a third of the good
tiles with a third of the defective ones. Its score is their mean AUROC over ten splits of the good
tiles into references and tests. AUROC does not see outlines, so the blurs are kept.
"""

from dataclasses import asdict, replace

import numpy as np
from irregular_accuracy import splits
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
    """For each split, each cue's peaks on the defective tiles and on the good ones."""
    (bad, good, chosen), found = splits(data, 10), {f"tiles/{n}": [] for n in range(3)}
    for tests, regular in chosen:
        images, given = [*bad, *(good[at] for at in tests)], [good[at] for at in regular]
        costs = nc.find_irregular(images, given).values[REGIONS]
        peaks = np.transpose([_peaks(costs[0], own) for own in costs])
        for n, group in enumerate(found.values()):
            group.append((peaks[n : len(bad) : 3], peaks[len(bad) :][tests % 3 == n]))
    return found


def _peaks(finest, own):
    def weighed(costs, weight):
        cue = replace(
            costs.composer.cue, weights=replace(costs.composer.cue.weights, weight=weight)
        )
        return replace(costs, composer=replace(costs.composer, cue=cue))

    grids = calibrate(Job(), Maps(), [weighed(finest, 0), weighed(own, 1)]).grids
    return [grid.max() + 1e-3 for grid in grids]


def _margins(shares, group):
    return [np.log((bad * shares).max(1)[:, None] / (good * shares).max(1)) for bad, good in group]


def fit(groups):
    joined = [tuple(map(np.concatenate, zip(*at, strict=True))) for at in zip(*groups, strict=True)]

    def loss(logs):
        wins = [
            expit(SHARPNESS * each).mean()
            for each in _margins(np.r_[1, 1, 1, np.exp(logs)], joined)
        ]
        return RIDGE * logs @ logs - np.mean(wins)

    logs = minimize(loss, np.zeros(len(SURFACE_CUES))).x
    weights = {family: asdict(own) for family, own in WEIGHTS.items()}
    for name, share in zip(SURFACE_CUES, np.exp(logs).round(2).tolist(), strict=True):
        weights["handcrafted"]["cues"][name]["weight"] = share
    return weights


def score(weights, group):
    shares = [weights["handcrafted"]["cues"][name]["weight"] for name in CUES]
    return np.mean([np.mean(each > 0) for each in _margins(shares, group)])
