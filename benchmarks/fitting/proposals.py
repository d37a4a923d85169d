"""The scores of SAM 2's candidates in Co-segment with DINOv2. A group is a whole class.

The scores are of the final masks. CACHE in the environment names a folder that keeps the encoders'
output.
"""

from importlib.resources import files
from unittest.mock import patch

import numpy as np
import torch
from cosegment_data import jaccards
from pretrained_data import SETS, cached, classes
from scipy.special import expit

import napari_composition as nc
from napari_composition.images.pixels import resize
from napari_composition.pipeline.inputs import IMAGES
from napari_composition.segmentation.proposals import blending
from napari_composition.segmentation.proposals.sam2 import GRID
from napari_composition.tasks.cosegment import candidates
from napari_composition.tasks.cosegment.stages import CANDIDATES, CONSENSUS, MASKS, PROPOSALS
from napari_composition.tasks.cosegment.task import COSEGMENT

from .logit import rounded, run_stages

PATH = files("napari_composition.tasks.cosegment") / blending.WEIGHTS_FILE
SETTINGS = nc.CosegmentSettings(descriptors={"kind": "dinov2"}, proposals={"kind": "sam2"})
_FITTED, _PIXELS = 24, 600  # images a class, and pixels of each
_STEPS, _BATCH, _RATE, _DECAY, _LOG_LOSS = 300, 16, 0.06, 0.05, 0.15


def groups(data):
    found, stages = {}, COSEGMENT.stages[: COSEGMENT.stages.index(MASKS)]
    for name in SETS:
        for label, images, truths in classes(data, name):
            with cached():
                values = run_stages(stages, SETTINGS, COSEGMENT.prepare({IMAGES: images}))
            cases = [
                sample(candidates.ballot_for(values[CONSENSUS], at, values[CANDIDATES][at]), truth)
                for at, truth in enumerate(truths[:_FITTED])
            ]
            found[f"{name}/{label}"] = cases, values | {PROPOSALS: None}, truths
    return found


def score(weights, group):
    _, values, truths = group
    with patch.object(candidates, "shipped_weights", lambda _: blending.ProposalWeights(**weights)):
        return jaccards(run_stages([MASKS], SETTINGS, values)[MASKS], truths).mean()


def fit(groups, own=0.5, against=0.0):
    """Adam from zero, on a soft Jaccard index with a little log loss. The keywords stay."""
    rng, cases = np.random.default_rng(0), [case for group in groups for case in group[0]]
    names, *samples = zip(*cases, strict=True)
    pad = torch.nn.utils.rnn.pad_sequence
    columns = [pad([torch.tensor(at).float() for at in each], True) for each in samples]
    values = torch.zeros(len(names[0]) + 2, requires_grad=True)
    adam = torch.optim.AdamW([values], _RATE, weight_decay=_DECAY)

    def parts():
        return {"proposed": 4 + 5 * values[0], "opposed": 2 + 3 * values[1]}

    for step in range(_STEPS):
        adam.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        batch, (proposed, opposed) = rng.choice(len(cases), _BATCH), parts().values()
        log_odds, inside, outside, cues, truth, mass = (each[batch] for each in columns)
        says = (cues @ values[2:]).clip(max=30).exp()[:, None]
        inside, outside = (says @ inside)[:, 0], (says @ outside)[:, 0]
        held, heard = inside / (inside + against * outside + 1), 1 - 1 / (inside + outside + 1)
        odds = own * log_odds + proposed * held - opposed * heard
        shared = (mass * odds.sigmoid() * truth).sum(1)
        union = (mass * (odds.sigmoid() + truth)).sum(1) - shared
        log_loss = (mass * (torch.nn.functional.softplus(odds) - truth * odds)).sum(1)
        adam.zero_grad()
        (_LOG_LOSS * log_loss / union.detach() - shared / union).mean().backward()
        adam.step()
    scores = dict(zip(names[0], values[2:].tolist(), strict=True))
    gains = {name: value.item() for name, value in parts().items()}
    return rounded({"score": scores, "own": own, **gains, "against": against})


def sample(votes, truth):
    """Some pixels, mostly from near the object, and the area that each stands for."""
    truth = resize(truth.astype(np.float32), GRID).ravel()
    odds = np.maximum(truth, expit(votes.log_odds / 2 + 1)).astype(float)
    at = np.random.default_rng(0).choice(len(odds), _PIXELS, p=odds / odds.sum())
    tables = votes.inside[:, at], votes.outside[:, at], np.column_stack([*votes.cues.values()])
    return list(votes.cues), votes.log_odds[at], *tables, truth[at], 1 / odds[at]
