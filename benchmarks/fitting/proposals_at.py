"""The scores of SAM 2's candidates in Segment at a point. A group is a class.

The click is a random pixel of the mask. The fit aims at the part of the mask that holds it, and the
score is of the final mask against the whole one. CACHE is as for `proposals`.
"""

from importlib.resources import files
from unittest.mock import patch

import numpy as np
from cosegment_data import classes, jaccards
from pretrained_data import cached

import napari_composition as nc
from napari_composition.execution.job import Job
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.segmentation.clicks.closeup import part_at
from napari_composition.segmentation.proposals.blending import WEIGHTS_FILE, ProposalWeights
from napari_composition.tasks.segment_at import choice
from napari_composition.tasks.segment_at.candidates import ballot_for
from napari_composition.tasks.segment_at.inputs import CLICK
from napari_composition.tasks.segment_at.stages import CANDIDATES, MASKS, SOUP
from napari_composition.tasks.segment_at.task import SEGMENT_AT

from . import proposals
from .logit import run_stages

PATH = files("napari_composition.tasks.segment_at") / WEIGHTS_FILE
SETTINGS = nc.SegmentAtSettings(proposals={"kind": "sam2"})
_IMAGES_A_CLASS = {"msrc": None, "pascal_voc": 8}


def groups(data):
    found = {}
    for name, count in _IMAGES_A_CLASS.items():
        rng = np.random.default_rng(0)
        for label, images, truths in classes(data, name):
            clicks = [_click(*each, rng) for each in zip(images, truths[:count], strict=False)]
            found[f"{name}/{label}"] = list(zip(*clicks, strict=True))
    return found


def _click(item, truth, rng):
    point = divmod(int((truth * rng.random(truth.shape)).argmax()), truth.shape[1])
    inputs = SEGMENT_AT.prepare({IMAGES: item, CLICK: point})
    with cached():
        values = run_stages(SEGMENT_AT.stages[:-2], SETTINGS, inputs)
    [best] = choice.choose(Job(), SETTINGS.likelihood, values[SOUP]).steps
    votes = ballot_for(values[CANDIDATES], values[SOUP][0], best, 1)
    return proposals.sample(votes, part_at(truth, point)), values, truth


def fit(groups):
    return proposals.fit(groups, own=0.1, against=0.25)


def score(weights, group):
    _, clicks, truths = group
    with patch.object(choice, "shipped_weights", lambda _: ProposalWeights(**weights)):
        masks = [run_stages(SEGMENT_AT.stages[-2:], SETTINGS, values)[MASKS] for values in clicks]
    return jaccards(masks, truths).mean()
