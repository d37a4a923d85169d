"""Co-segment's weights, by Gauss-Newton steps on a soft Jaccard index. A group is a class.

The fit starts from regressions, which start from zero. Only the cached soups have seen the shipped
weights: two of their six hierarchies merge by the prior.

It fits the default descriptors. With DESCRIPTORS=dinov2 in the environment it fits those instead,
which takes a second more an image. The other family's weights stay as they are, and so do the few
in `_KEPT`. EPOCHS sets the number of passes over the classes.
"""

import os
from dataclasses import asdict, dataclass, replace
from unittest.mock import patch

import numpy as np
from cosegment_data import SETS, classes, jaccards
from pydantic import TypeAdapter
from scipy.special import expit, softmax

import napari_composition as nc
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.pipeline.values import Values
from napari_composition.segmentation.evidence import BlendWeights
from napari_composition.tasks.cosegment.likelihood import soup_evidence
from napari_composition.tasks.cosegment.stages import (
    CANDIDATES,
    CONSENSUS,
    EMPTY,
    FIELD,
    LAYOUT,
    LIKELIHOOD,
    MASKS,
    SOUP,
)
from napari_composition.tasks.cosegment.task import COSEGMENT
from napari_composition.tasks.cosegment.voting import with_votes
from napari_composition.tasks.cosegment.weights import WEIGHTS, CosegmentWeights

from .logit import conditional_logit, logistic, rounded, run_stages

SETTINGS = nc.CosegmentSettings.coerce(None, descriptors={"kind": os.getenv("DESCRIPTORS")})
FAMILY, EPOCHS = SETTINGS.descriptors.family, int(os.getenv("EPOCHS", "3"))
# No soft Jaccard index sees these, but for the last, which too few classes bear on.
_KEPT = ("descriptor_axes", "growth", "reassurance", "doubt", "absence", "aligned_density")
_MOST_IMAGES, _STEP, _DAMPING, _LOG_LOSS = 32, 0.02, 2e-3, 0.05
_PACE = 0.25  # the share of each class's own step that is taken
# The soft index is nearly the hard one. Else the fit inflates all odds, and drowns the colours.
_SHARPNESS = 2.5
_parse = TypeAdapter(CosegmentWeights).validate_python


@dataclass
class Group:
    values: Values
    truths: list
    inside: list  # for each image, the share of each superpixel that is object


def groups(data):
    found, stages = {}, [*COSEGMENT.stages[: COSEGMENT.stages.index(LAYOUT)], LIKELIHOOD]
    for name in SETS:
        for label, images, truths in classes(data, name):
            if name != "microscopy" or label.startswith("blood"):  # the others are fields
                inputs, truths = {IMAGES: images[:_MOST_IMAGES]}, truths[:_MOST_IMAGES]
                values = run_stages(
                    (EMPTY, *stages),
                    SETTINGS,
                    COSEGMENT.prepare(inputs) | {LAYOUT: None, FIELD: None, CANDIDATES: None},
                )
                pairs = zip(values[SOUP], truths, strict=True)
                inside = [scene.superpixels.pool(truth) for scene, truth in pairs]
                found[f"{name}/{label}"] = Group(values, truths, inside)
    return found


def score(weights, group):
    chosen = _parse(weights[FAMILY])
    stages = (
        (CONSENSUS, MASKS) if chosen == WEIGHTS[FAMILY] else (SOUP, LIKELIHOOD, CONSENSUS, MASKS)
    )
    with patch.dict(WEIGHTS, {FAMILY: chosen}):
        return jaccards(run_stages(stages, SETTINGS, group.values)[MASKS], group.truths).mean()


def fit(groups):
    """Each step uses one class. The later half of the steps is averaged."""
    weights = _regressions(groups)
    slots = list(_slots(weights))

    def with_values(values):
        for (holder, name), value in zip(slots, values.tolist(), strict=True):
            holder[name] = value
        return _parse(weights)

    history, curvature = [np.array([holder[name] for holder, name in slots])], 0
    rng, unit = np.random.default_rng(0), np.eye(len(slots))
    for number in np.concatenate([rng.permutation(len(groups)) for _ in range(EPOCHS)]):
        group, values = groups[number], history[-1]
        log_odds = _log_odds(with_values(values), group)
        moved = [_log_odds(with_values(values + _STEP * axis), group) for axis in unit]
        jacobian, (slope, bend) = (moved - log_odds) / _STEP, _derivatives(log_odds, group)
        curvature += jacobian * bend @ jacobian.T
        step = np.linalg.solve(curvature / len(history) + _DAMPING * unit, jacobian @ slope)
        history.append(values - _PACE * step)
    with_values(np.mean(history[len(history) // 2 :], 0))
    return {name: asdict(each) for name, each in WEIGHTS.items()} | {FAMILY: rounded(weights)}


def _slots(weights):
    for name, value in weights.items():
        if isinstance(value, dict):
            yield from _slots(value)
        elif name not in _KEPT:
            yield weights, name


def _evidence(weights, group):
    guess = group.values[LIKELIHOOD]
    return [
        soup_evidence(
            SETTINGS.likelihood,
            weights,
            scene,
            weights.affinity * at.gains,
            at.densities,
            guess.trust,
        )
        for scene, at in zip(group.values[SOUP], guess.recurrences, strict=True)
    ]


def _log_odds(weights, group):
    """Of all superpixels. `growth` is left out, since it only offsets what the graph cut trims."""
    first = evidence = _evidence(weights, group)
    guess = replace(group.values[LIKELIHOOD], weights=weights)
    for _ in range(SETTINGS.consensus.rounds):
        log_odds = np.concatenate([each.log_odds() for each in evidence])
        votes = expit(weights.inverse_temperature * log_odds)
        evidence = [
            with_votes(each, guess.poll(at, votes), weights) for at, each in enumerate(first)
        ]
    return np.concatenate([each.log_odds() for each in evidence])


def _derivatives(log_odds, group):
    """The loss's slope and approximate curvature. A little log loss keeps the odds moderate."""
    each_image = np.split(log_odds, group.values[LIKELIHOOD].starts[1:-1])
    slopes, bends = [], []
    for scene, inside, own in zip(group.values[SOUP], group.inside, each_image, strict=True):
        areas, chance = scene.superpixels.areas, expit(_SHARPNESS * own)
        shared, variance = areas @ (chance * inside), _SHARPNESS * chance * (1 - chance)
        union = areas @ (chance + inside) - shared
        jaccard_slope = (inside - shared / union * (1 - inside)) * variance
        slopes.append(areas * (_LOG_LOSS * (expit(own) - inside) - jaccard_slope / union))
        bends.append(areas / union * (variance + 0.01))
    return np.concatenate(slopes) / _MOST_IMAGES, np.concatenate(bends) / _MOST_IMAGES


def _regressions(groups):
    """For superpixels, then for segments, then for their blend. Votes start with a weight of 2."""
    weights, cues, segment_cues, masses, targets = asdict(WEIGHTS[FAMILY]), [], [], [], []
    inside = [each for group in groups for each in group.inside]
    scenes = [each for group in groups for each in group.values[SOUP]]
    recurrences = [each for group in groups for each in group.values[LIKELIHOOD].recurrences]
    for scene, recurrence, share in zip(scenes, recurrences, inside, strict=True):
        segments, true = scene.segments, share * scene.superpixels.areas
        cues.append(scene.cues | {"affinity": recurrence.gains, "bias": 1})
        segment_cues.append(segments.cues | {"density": recurrence.densities})
        masses.append(scene.superpixels.areas / (true.sum() + 0.1))
        shared = segments.sums(true)
        targets.append(softmax(shared / (segments.areas + true.sum() - shared) / 0.05))

    prior = logistic(cues, inside, masses)
    weights["affinity"], weights["scene"]["bias"] = prior.pop("affinity"), prior.pop("bias")
    weights["scene"]["prior"] = prior
    evidence = [each for group in groups for each in _evidence(_parse(weights), group)]
    for each, own in zip(evidence, segment_cues, strict=True):
        own["overlap"] = each.overlaps()
    objectness = conditional_logit(segment_cues, targets)
    overlap, weights["density"] = objectness.pop("overlap"), objectness.pop("density")
    weights |= {"objectness": objectness, "aligned_area": 0.0}

    soup_alone = BlendWeights(overlap, 0, 1, 0)
    cues = [
        {
            "evidence": each.for_superpixels,
            "soup": replace(each, weights=soup_alone).log_odds(),
            "offset": 1,
        }
        for group in groups
        for each in _evidence(_parse(weights), group)
    ]
    weights["blend"] = {"overlap": overlap} | logistic(cues, inside, masses)
    votes = dict.fromkeys(("inverse_temperature", "vote", "mean_vote", "segment_vote"), 2.0)
    return weights | votes | {"vote_bias": -0.6, "place": 0.0}
