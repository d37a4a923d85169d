"""The scores of SAM 2's candidates in Segment at a point. A group is a class.

The click is a random pixel of the mask. The fit aims at the part of the mask that holds it, and
the score is against the whole mask.
"""

from importlib.resources import files

import numpy as np
from cosegment_data import classes

import napari_composition as nc
from napari_composition.execution.job import Job
from napari_composition.segmentation.clicks.closeup import part_at
from napari_composition.segmentation.proposals.blending import WEIGHTS_FILE
from napari_composition.tasks.segment_at.candidates import ballot_for
from napari_composition.tasks.segment_at.choice import choose
from napari_composition.tasks.segment_at.settings import Choice
from napari_composition.tasks.segment_at.stages import CANDIDATES, SOUP

from . import proposals

PATH = files("napari_composition.tasks.segment_at") / WEIGHTS_FILE
_IMAGES_A_CLASS = {"msrc": 12, "pascal_voc": 8}


def groups(data):
    found = {}
    for name, count in _IMAGES_A_CLASS.items():
        rng = np.random.default_rng(0)
        for label, images, truths in classes(data, name):
            found[f"{name}/{label}"] = [_click(images[at], truths[at], rng) for at in range(count)]
    return found


def _click(item, truth, rng):
    point = divmod(int((truth * rng.random(truth.shape)).argmax()), truth.shape[1])
    values = nc.segment_at(item, point, proposals="sam2").values
    [best] = choose(Job(), Choice(), values[SOUP]).steps
    return ballot_for(values[CANDIDATES], values[SOUP][0], best, 1), part_at(truth, point), truth


def fit(groups):
    return proposals.fit([[case[:2] for case in group] for group in groups], own=0.1, decay=0.05)


def score(weights, group):
    return proposals.score(weights, [(votes, truth) for votes, _, truth in group])
