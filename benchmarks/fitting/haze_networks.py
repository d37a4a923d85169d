"""Gradient descent for the two networks of dehazing. It needs PyTorch."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from napari_composition.tasks.dehaze.cells import Cells
from napari_composition.tasks.dehaze.network import Network, Partners

_WIDTH, _BATCH, _RATE, _DECAY = 32, 8, 0.005, 0.03


def stacked(rows):
    return [torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)]


def batch_of(columns, batch):
    return [column[batch].transpose(0, 1).contiguous() for column in columns]


def start(shapes):
    torch.manual_seed(0)
    return {
        name: torch.randn(rows + 1, columns) * (0.7 if columns > 4 else 0.1) / rows**0.5
        for name, (rows, columns) in shapes.items()
    }


def descend(weights, loss_of, order, rate=_RATE):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    weights = {name: torch.asarray(at).clone().requires_grad_() for name, at in weights.items()}
    network, batches = Network(weights, torch), torch.from_numpy(order).split(_BATCH)
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, len(batches), pct_start=0.1)
    for batch in batches:
        optimiser.zero_grad()
        loss_of(network, batch).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        schedule.step()
    return {name: layer.detach().numpy().round(3) for name, layer in weights.items()}


def shuffled(count, steps):
    rng = np.random.default_rng(0)
    rounds = [rng.permutation(count) for _ in range(1 + steps * _BATCH // count)]
    return np.concatenate(rounds)[: steps * _BATCH]


def fit_airlight(lessons, steps, weights=None, rate=_RATE):
    lessons = [each for each in lessons if np.isfinite(each.airlight).all()]
    columns = stacked(each.cells for each in lessons)
    truths = torch.from_numpy(np.stack([each.airlight for each in lessons]))
    shapes = {
        "airlight cells": (25, _WIDTH),
        "airlight 0": (3 * _WIDTH, _WIDTH),
        "airlight 1": (3 * _WIDTH, _WIDTH),
        "airlight guess": (_WIDTH, 4),
        "verdict": (3 * _WIDTH + 3, _WIDTH),
        "step": (_WIDTH, 3),
    }

    def loss_of(network, batch):
        error = (network.airlight(Cells(*batch_of(columns, batch))) - truths[batch]).norm(dim=1)
        return 5 * (error + 2 * error**2).mean()  # robust before fine

    return descend(weights or start(shapes), loss_of, shuffled(len(lessons), steps), rate)


def airlights_of(weights, lessons):
    found = []
    for at in range(0, len(lessons), _BATCH):
        rows = (each.cells for each in lessons[at : at + _BATCH])
        cells = Cells(*(np.stack(column, 1) for column in zip(*rows, strict=True)))
        found.append(Network(weights).airlight(cells))
    return np.concatenate(found).clip(0, 1)


def depth_table(lessons, weights):
    """The cues under the guessed airlight, or for every third lesson under the true one."""
    airlights = airlights_of(weights, lessons)
    for airlight, lesson in zip(airlights[::3], lessons[::3], strict=True):
        np.copyto(airlight, lesson.airlight, where=np.isfinite(lesson.airlight))
    return stacked(
        (
            *each.given(airlight),
            np.column_stack([each.cells.mean - airlight, (each.cells.deviation**2).mean(1)]),
            each.wanted - np.append(airlight, np.zeros(2, np.float32)),
            np.float32([each.is_hazy]),
        )
        for each, airlight in zip(lessons, airlights, strict=True)
    )


def squared_errors(log_transmission, unevenness, seen, wanted):
    """Of each result, from its cells' moments about the airlight."""
    stretch = torch.exp(-log_transmission.clamp(-2.8, 0))
    means = stretch[..., None] * (seen[..., :3] - unevenness) + unevenness
    of_means = ((means - wanted[..., :3]) ** 2).mean(-1)
    within = stretch**2 * seen[..., 3] - 2 * stretch * wanted[..., 4] + wanted[..., 3]
    return (of_means + within.clamp(min=0)).mean(0)


def fit_transmission(columns, steps, weights=None, rate=_RATE):
    shapes = {f"depth {number}": (3 * _WIDTH, _WIDTH) for number in range(3)} | {
        "depth cells": (columns[0].shape[2], _WIDTH),
        "depth guess": (_WIDTH, 1),
        "partners": (3, _WIDTH),
        "depth": (_WIDTH, 1),
        "unevenness": (_WIDTH, 3),
        "haziness": (2 * _WIDTH, _WIDTH),
        "odds": (_WIDTH, 1),
    }

    def loss_of(network, batch):
        cues, *partners, seen, wanted, is_hazy = batch_of(columns, batch)
        last, first, uneven, odds = network.depth(cues, Partners(*partners))
        is_known, wanted = wanted[0, :, 0].isfinite(), wanted.nan_to_num()
        losses = [
            torch.log(squared_errors(at, uneven, seen, wanted) + 0.004)
            + (at.relu() + (-2.8 - at).relu()).mean(0)
            for at in (last, first)
        ]
        weight = (2 - 1.3 * is_hazy[0]).nan_to_num()
        told = cross_entropy(odds, is_hazy[0].nan_to_num(), weight=weight)
        return ((losses[0] + 0.2 * losses[1]) * is_known).mean() + 0.6 * told

    return descend(weights or start(shapes), loss_of, shuffled(len(columns[0]), steps), rate)
