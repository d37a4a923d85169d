"""The blur and the weight of Find irregularities' three cues, on DATA/defects.

The data has one kind of product and one picture of each tile, so a group is a third of the good
tiles with a third of the defective ones. Its score is their AUROC. The other numbers are kept.

AUROC does not see outlines. This fit blurs the contrast cue until small faults get no mask, which
tests/accuracy notices, so the shipped weights are not its result.
"""

from dataclasses import asdict, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import napari_composition as nc
from napari_composition.execution.job import Job
from napari_composition.formats.intake import as_collection
from napari_composition.tasks.find_irregular.cues import DEFAULT_CUES
from napari_composition.tasks.find_irregular.maps import calibrate
from napari_composition.tasks.find_irregular.settings import Maps
from napari_composition.tasks.find_irregular.stages import REGIONS
from napari_composition.tasks.find_irregular.weights import WEIGHTS, CueWeights

SHARPNESS = 10  # of the soft comparison of two log scores, which makes the fit smooth


def groups(data):
    good, bad, regular = (
        as_collection(data / "defects" / name) for name in ("good", "defective", "reference")
    )
    costs = nc.find_irregular(good + bad, regular).values[REGIONS]
    tiles = np.arange(len(good + bad))
    return {f"tiles/{n}": (costs, tiles[n::3], tiles[n::3] >= len(good)) for n in range(3)}


def peaks(weights, costs):
    changed = []
    for name, own in zip(DEFAULT_CUES, costs, strict=True):
        cue = replace(own.composer.cue, weights=CueWeights(**weights["handcrafted"]["cues"][name]))
        changed.append(replace(own, composer=replace(own.composer, cue=cue)))
    return np.array([grid.max() for grid in calibrate(Job(), Maps(), changed)])


def fit(groups):
    costs = groups[0][0]
    tiles, is_bad = (np.concatenate([group[part] for group in groups]) for part in (1, 2))

    def weights_at(logs):
        blurs, shares = np.exp([logs[:3], logs[3:] - logs[3:].max()]).round(2).tolist()
        weights = {family: asdict(own) for family, own in WEIGHTS.items()}
        for name, blur, share in zip(DEFAULT_CUES, blurs, shares, strict=True):
            weights["handcrafted"]["cues"][name] |= {"blur": blur, "weight": share}
        return weights

    def loss(logs):
        scores = np.log(peaks(weights_at(logs), costs)[tiles])
        wins = expit(SHARPNESS * (scores[is_bad, None] - scores[~is_bad]))
        return -wins.mean() + 0.01 * np.square(logs).sum()

    start = np.zeros(6)  # every blur and weight is 1
    return weights_at(minimize(loss, start, method="COBYLA", options={"maxiter": 40}).x)


def score(weights, group):
    costs, tiles, is_bad = group
    return roc_auc_score(is_bad, peaks(weights, costs)[tiles])
