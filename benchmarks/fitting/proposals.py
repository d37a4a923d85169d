"""The scores of SAM 2's candidates in Co-segment. A group is a class.

Each class is run on its first 20 images with DINOv2, and the first 12 of those are fitted on.
"""

from importlib.resources import files

import numpy as np
import torch
from cosegment_data import SETS, classes, jaccards
from scipy.special import expit

import napari_composition as nc
from napari_composition.images.pixels import resize
from napari_composition.segmentation.proposals import blending
from napari_composition.segmentation.proposals.sam2 import GRID
from napari_composition.tasks.cosegment.candidates import ballot_for
from napari_composition.tasks.cosegment.stages import CANDIDATES, CONSENSUS

from .logit import rounded

PATH = files("napari_composition.tasks.cosegment") / blending.WEIGHTS_FILE
_RUN, _FITTED, _PIXELS = 20, 12, 512
_STEPS, _BATCH, _RATE, _LOG_LOSS = 300, 16, 0.05, 0.3


def groups(data):
    found = {}
    for name in SETS[:3]:
        for label, images, truths in classes(data, name):
            values = nc.cosegment(images[:_RUN], "dinov2", proposals="sam2").values
            found[f"{name}/{label}"] = [
                (ballot_for(values[CONSENSUS], at, values[CANDIDATES][at]), truth)
                for at, truth in enumerate(truths[:_FITTED])
            ]
    return found


def score(weights, group):
    """Before the graph cut."""
    chosen = blending.ProposalWeights(**weights)
    masks = [resize(blending.blended(chosen, votes), truth.shape) > 0 for votes, truth in group]
    return jaccards(masks, [truth for _, truth in group]).mean()


def fit(groups, own=0.5, decay=0.1):
    """Adam from zero, on a soft Jaccard index with a little log loss. `own` is not fitted."""
    rng, cases = np.random.default_rng(0), [case for group in groups for case in group]
    names, most = list(cases[0][0].cues), max(len(votes.inside) for votes, _ in cases)
    samples = zip(*(_sample(*case, most, rng) for case in cases), strict=True)
    columns = [torch.tensor(np.array(each, np.float32)) for each in samples]
    values = torch.zeros(len(names) + 1, requires_grad=True)
    adam = torch.optim.AdamW([values], _RATE, weight_decay=decay)
    for step in range(_STEPS):
        adam.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        batch = rng.choice(len(cases), _BATCH)
        log_odds, inside, outside, cues, truth, mass = (each[batch] for each in columns)
        says = (cues @ values[1:]).clip(max=30).exp()[:, None]
        inside, outside = (says @ inside)[:, 0], (says @ outside)[:, 0]
        odds = own * log_odds + (2 + 4 * values[0]) * (inside - outside) / (inside + outside + 1)
        shared = (mass * odds.sigmoid() * truth).sum(1)
        union = (mass * (odds.sigmoid() + truth)).sum(1) - shared
        log_loss = (mass * (torch.nn.functional.softplus(odds) - truth * odds)).sum(1)
        adam.zero_grad()
        (_LOG_LOSS * log_loss / union.detach() - shared / union).mean().backward()
        adam.step()
    gain, *scores = values.tolist()
    score = dict(zip(names, scores, strict=True))
    return rounded({"score": score, "own": own, "proposed": 2 + 4 * gain})


def _sample(votes, truth, most, rng):
    """Some pixels, mostly from near the object, and the area that each stands for."""
    truth = resize(truth.astype(np.float32), GRID).ravel()
    odds = np.maximum(truth, expit(votes.log_odds / 2 + 1)).astype(float)
    at = rng.choice(len(odds), _PIXELS, p=odds / odds.sum())
    tables = votes.inside[:, at], votes.outside[:, at], np.column_stack([*votes.cues.values()])
    padded = (np.pad(table, ((0, most - len(table)), (0, 0))) for table in tables)
    return votes.log_odds[at], *padded, truth[at], 1 / odds[at]
