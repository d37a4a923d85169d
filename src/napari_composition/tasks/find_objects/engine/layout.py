"""Tell a field of many small objects from pictures of one large object."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from . import filters
from .channels import cleaned
from .grid import RADIUS
from .regions import choose
from .rungs import rungs
from .scorer import Weights, fitted, log_odds


def feats(image, weights=None):
    channels = cleaned(image.mean(-1, keepdims=True, dtype=np.float32))
    out = []
    for rung in rungs(channels.planes[0], channels.seen, np.ones(image.ndim - 1)):
        odds = log_odds((weights or fitted())["survey"], rung.cues)
        best = choose(rung.regions, odds, -2)
        energy = np.square(filters.gradient(rung.grid.signal)).sum(0) * rung.grid.seen
        p = expit(odds[best])
        cover = filters.dilate(rung.regions.take(best).best(p, rung.grid.shape), 2)
        r = np.exp(rung.cues["size"][best]) * rung.radius / np.sqrt(image[..., 0].size)
        out.append(
            (
                p.sum(),
                (p**2).sum(),
                (cover * energy).sum() / (energy.sum() + 1e-12),
                (p @ r) / (p.sum() + 1e-9),
                rung.polarity,
            )
        )
    return np.array(out)
