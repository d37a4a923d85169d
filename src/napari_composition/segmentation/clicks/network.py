"""A small fitted network, from a click's cues to the log odds that each superpixel is wrong."""

from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from ...common.weights import read_weights
from .cues import ClickCues

Weights = Mapping[str, Any]  # a matrix for each layer, whose last row is the bias
ROUNDS = 2


@cache
def shipped_weights() -> Weights:
    layers = read_weights(dict[str, list[list[float]]], __package__)
    return {name: np.array(rows, np.float32) for name, rows in layers.items()}


def judge(weights: Weights, cues: ClickCues, xp: ModuleType = np) -> tuple[Any, Any]:
    """Log odds for the superpixels, and the candidates' scores. The fit gives torch as `xp`."""

    def layer(name: str, *parts: Any) -> Any:
        return xp.hstack(parts) @ weights[name][:-1] + weights[name][-1]

    def hidden(name: str, *parts: Any) -> Any:
        return layer(name, *parts).clip(min=0)

    areas, members = cues.areas[:, None], cues.members
    state = hidden("superpixel", cues.superpixels)
    held, size = members @ (state * areas), members @ areas
    others = ((state * areas).sum(0) - held) / (areas.sum() - size + 1e-3)
    scores = layer("score", hidden("candidate", cues.candidates, held / size, others))[:, 0]
    shares = xp.exp(scores - scores.max())
    chance = ((shares / shares.sum()) @ members)[:, None]
    odds = xp.log((chance + 0.01) / (1.01 - chance))
    # As in GrabCut, the colours of each side are learnt from the last guess.
    for number in range(ROUNDS):
        chance = 0.5 + 0.5 * xp.tanh(odds / 2)
        joined = cues.palette.T @ (chance * areas)
        left = cues.palette.T @ ((1 - chance) * areas) + 5e-4
        sides = xp.hstack([joined, joined + cues.settled_palette[:, None]]) + 5e-4
        state = xp.hstack([state, chance, odds / 3, cues.palette @ xp.log(sides / left) / 2])
        state = hidden(f"round {number}", state, cues.diffusion @ (cues.diffusion @ state))
        odds = odds + layer(f"odds {number}", state)
    return odds[:, 0], scores
