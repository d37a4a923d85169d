"""Two small fitted networks over the cells: one for the airlight, one for the transmission.

Arrays are (cells, images, values). The fit gives torch as `xp`.
"""

from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .cells import CELLS, Cells

Weights = Mapping[str, Any]  # a matrix for each layer, whose last row is the bias
_UNEVEN = 0.08  # the most by which the airlight is taken to vary over an image


class Partners(NamedTuple):
    """For each cell, patches elsewhere that are the same as its own but for the haze."""

    cell: Any
    log_ratio: Any  # of the cell's transmission to the partner's
    weight: Any


class Depth(NamedTuple):
    log_transmission: Any  # of each cell
    first: Any  # the same, before the partners have told theirs
    unevenness: Any  # what each cell adds to the airlight
    odds: Any  # the log odds that the image is hazy


class Network:
    def __init__(self, weights: Weights, xp: ModuleType = np) -> None:
        self.weights, self.xp = weights, xp

    def airlight(self, cells: Cells) -> Any:
        """A guess from the cells alone."""
        xp, mean = self.xp, cells.mean
        height = xp.asarray(_heights())[:, None, None] + 0 * mean[..., :1]
        hue = mean - mean.mean(-1)[..., None]
        cues = [3 * each - 1.5 for each in (mean, cells.darkest, cells.brightest)]
        cues += [8 * hue, 8 * (hue - hue.mean(0)), 5 * (mean - mean.mean(0)), 10 * cells.deviation]
        state = self._hidden("airlight cells", xp.concatenate([*cues, cells.detail, height], -1))
        for number in range(2):
            state = self._with_context(f"airlight {number}", state)
        # Each cell says how much it counts, and how far the airlight lies from its own colour.
        said = self._layer("airlight guess", state)
        shares = xp.exp(2 * (said[..., :1] - xp.amax(said[..., :1], 0)))
        shares = shares / shares.sum(0)
        guess = (shares * (mean + 0.1 * said[..., 1:])).sum(0)
        scene = [(shares * state).sum(0), state.mean(0), xp.amax(state, 0) / 3, 3 * guess - 1.5]
        return guess + self._layer("step", self._hidden("verdict", xp.concatenate(scene, -1))) / 10

    def depth(self, cues: Any, partners: Partners) -> Depth:
        """The first cue is the logarithm of the transmission's lower bound."""
        xp = self.xp
        state = self._with_context("depth 0", self._hidden("depth cells", cues))
        first = cues[..., :1] + self._layer("depth guess", state)
        images = xp.arange(cues.shape[1])[:, None]
        told = first[partners.cell, images, 0] + partners.log_ratio - first  # eq. 5
        weight = partners.weight
        heard = [(weight * each).sum(-1) / (weight.sum(-1) + 0.3) for each in (told, abs(told))]
        state = state + self._layer("partners", xp.stack([*heard, first[..., 0]], -1))
        for number in (1, 2):
            state = self._with_context(f"depth {number}", state)
        scene = xp.concatenate([state.mean(0), xp.amax(state, 0) / 3], -1)
        odds = self._layer("odds", self._hidden("haziness", scene))
        uneven = self._around(_UNEVEN * xp.tanh(self._layer("unevenness", state) / 4))
        last = first + self._layer("depth", state)
        return Depth(last[..., 0], first[..., 0], uneven, odds[..., 0])

    def _layer(self, name: str, values: Any) -> Any:
        return values @ self.weights[name][:-1] + self.weights[name][-1]

    def _hidden(self, name: str, values: Any) -> Any:
        return self._positive(self._layer(name, values))

    def _positive(self, values: Any) -> Any:
        return values.clip(min=0) if self.xp is np else values.relu()

    def _around(self, values: Any) -> Any:
        blur = self.xp.asarray(_blur())
        down = blur @ values.reshape(CELLS, -1)
        return (blur @ down.reshape(CELLS, CELLS, -1)).reshape(values.shape)

    def _with_context(self, name: str, state: Any) -> Any:
        """Each cell hears its surroundings and the whole image."""
        own, near, whole = self.weights[name][:-1].reshape(3, state.shape[-1], -1)
        shared = state.mean(0) @ whole + self.weights[name][-1]
        return state + self._positive(state @ own + self._around(state) @ near + shared)


@cache
def _heights() -> Any:
    return np.linspace(1, -1, CELLS, dtype=np.float32).repeat(CELLS)


@cache
def _blur() -> Any:
    near = np.exp(-np.abs(np.subtract.outer(np.arange(CELLS), np.arange(CELLS))) / 1.5)
    return (near / near.sum(1, keepdims=True)).astype(np.float32)
