"""Detect's weights, on DATA/templates. A group is the three pairs that come from one video."""

from dataclasses import asdict

import numpy as np
from detect_accuracy import pairs
from scipy.optimize import minimize
from scipy.special import softmax

from napari_composition.execution.job import Job
from napari_composition.formats.intake import as_collection
from napari_composition.tasks.detect.boxes import overlaps, suppress_non_maxima
from napari_composition.tasks.detect.peaks import peaks_of
from napari_composition.tasks.detect.settings import DetectSettings
from napari_composition.tasks.detect.sweep import cue_maps, levels_for
from napari_composition.tasks.detect.template import as_template
from napari_composition.tasks.detect.weights import WEIGHTS, DetectWeights

SETTINGS = DetectSettings()
MATCHING = SETTINGS.likelihood
SHARPNESS = 60  # of the soft choice of a box, which makes the fit smooth


class Pair:
    """What each cue says at each size, and the true overlap of the box at each place."""

    def __init__(self, pixels, path, truth):
        template, [item], how = as_template(pixels), as_collection(path), SETTINGS.descriptors
        self.shapes, self.truth = (item.shape, template.shape), truth
        self.maps = [
            maps
            for level in levels_for(item, MATCHING, template, how)
            for maps in cue_maps(
                Job(), MATCHING, how.kind, template, *template.beside(item), *level
            )
        ]
        self.overlaps = np.concatenate([self._overlaps(maps) for maps in self.maps])

    def _overlaps(self, maps):
        places, (shape, template) = np.array(maps.structure.shape), self.shapes
        cell, half = shape / (places + maps.cells - 1), np.multiply(template, maps.size / 2)
        centres = (np.indices(places).reshape(2, -1).T + np.divide(maps.cells, 2)) * cell
        return overlaps(self.truth, np.hstack([centres - half, centres + half]))

    def expected_overlap(self, weights):
        scores = np.concatenate([maps.scores(MATCHING, weights).ravel() for maps in self.maps])
        return softmax(SHARPNESS * scores / scores.max()) @ self.overlaps

    def overlap(self, weights):
        peaks = [peaks_of(maps.scores(MATCHING, weights), maps, *self.shapes) for maps in self.maps]
        boxes, scores = np.vstack([p.boxes for p in peaks]), np.hstack([p.scores for p in peaks])
        return overlaps(self.truth, suppress_non_maxima(Job(), boxes, scores, 0, 1).boxes)[0]


def groups(data):
    every = [Pair(*each) for each in pairs(data)]
    return {f"bbs/{start // 3}": every[start : start + 3] for start in range(0, len(every), 3)}


def fit(groups):
    def weights_at(logs):
        return DetectWeights(*np.exp(logs).round(6).tolist(), WEIGHTS.rescoring)

    def loss(logs):
        each = [pair.expected_overlap(weights_at(logs)) for group in groups for pair in group]
        return -np.mean(each) + 0.002 * np.square(logs).sum()

    start = np.zeros(len(asdict(WEIGHTS)) - 1)  # every weight is 1
    found = minimize(loss, start, method="L-BFGS-B", options={"eps": 1e-2, "maxiter": 12})
    return asdict(DetectWeights(*np.exp(found.x).round(2).tolist(), WEIGHTS.rescoring))


def score(weights, group):
    return np.mean([pair.overlap(DetectWeights(**weights)) for pair in group])
