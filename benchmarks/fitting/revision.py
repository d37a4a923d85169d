"""The weights of Co-segment's last round with DINOv2. A group is a class.

Each regression sees the cues that the one before it leads to. CACHE in the environment names a
folder that keeps the encoder's output.
"""

from dataclasses import replace
from importlib.resources import files

import numpy as np
from pretrained_data import SETS, cached, classes

import napari_composition as nc
from napari_composition.execution.job import Job
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.tasks.cosegment import revision
from napari_composition.tasks.cosegment.stages import CONSENSUS
from napari_composition.tasks.cosegment.task import COSEGMENT

from .logit import logistic, rounded, run_stages

PATH = files("napari_composition.tasks.cosegment") / revision.WEIGHTS_FILE
SETTINGS = nc.CosegmentSettings(descriptors={"kind": "dinov2"}, consensus={"revise": False})
_MOST_IMAGES, _REGRESSIONS, _STEP = 30, 3, 5


def groups(data):
    found, stages = {}, COSEGMENT.stages[: COSEGMENT.stages.index(CONSENSUS) + 1]
    with cached():
        for name in (*SETS, "joined0"):
            for label, images, truths in classes(data, name):
                inputs = COSEGMENT.prepare({IMAGES: images[:_MOST_IMAGES]})
                consensus = run_stages(stages, SETTINGS, inputs)[CONSENSUS]
                pairs = zip(consensus.guess.scenes, truths, strict=False)
                found[f"{name}/{label}"] = (
                    revision.Revision(consensus.guess, consensus.rounds[-1], {}),
                    [scene.superpixels.pool(truth).clip(0, 1) for scene, truth in pairs],
                )
    return found


def fit(groups):
    weights = {"voted": 1.0}
    for _ in range(_REGRESSIONS):
        cues, shares, masses = [], [], []
        for start, truths in groups:
            own = replace(start, weights=weights)
            objects = own.objects(Job(), {})
            for index, inside in enumerate(truths):
                areas = own.guess.scenes[index].superpixels.areas
                cues.append({name: cue[::_STEP] for name, cue in own.cues(objects, index).items()})
                shares.append(inside[::_STEP])
                masses.append(areas[::_STEP] / (areas @ inside + 0.03) / len(truths))
        weights = logistic(cues, shares, masses)
    return rounded(weights)


def score(weights, group):
    """By superpixels, before the graph cut."""
    own, scores = replace(group[0], weights=weights), []
    objects = own.objects(Job(), {})
    trust = own.trust(Job(), objects, {})
    for index, inside in enumerate(group[1]):
        areas, mask = (
            own.guess.scenes[index].superpixels.areas,
            own.log_odds(objects, index, trust) > 0,
        )
        scores.append(areas @ (mask * inside) / (areas @ np.maximum(mask, inside)))
    return np.mean(scores)
