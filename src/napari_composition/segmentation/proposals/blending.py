"""A small fitted network that weighs SAM's candidates by a task's own evidence."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from types import ModuleType
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .sam2 import GRID, Candidates

Weights = Mapping[str, Any]  # a matrix for each layer, whose last row is the bias
WEIGHTS_FILE, POOLS = "blend_weights.json", 3
_MOST_ODDS, _RIM = 8.0, np.ones((7, 7), np.uint8)


class BlendCues(NamedTuple):
    pixels: Any  # (pixels, cues); the first is the task's own log odds
    members: Any  # (candidates, pixels), from 0 to 1
    candidates: Any  # (candidates, cues)


def blended(package: str | None, cues: BlendCues) -> NDArray[np.float32]:
    """Log odds on SAM's grid, by the weights in a task's folder."""
    return blend(_shipped_weights(package), cues).reshape(GRID)


@cache
def _shipped_weights(package: str | None) -> Weights:
    layers = json.loads((files(package or "") / WEIGHTS_FILE).read_bytes())
    return {name: np.array(rows, np.float32) for name, rows in layers.items()}


def blend_cues(candidates: Candidates, log_odds: NDArray, others: Sequence[NDArray]) -> BlendCues:
    """`others` are further pictures of evidence. All are on SAM's grid."""
    chances = expit(log_odds)
    pictures = [log_odds.clip(-_MOST_ODDS, _MOST_ODDS) / 4, 2 * chances - 1, *others]
    pixels = np.stack(pictures, -1, dtype=np.float32).reshape(chances.size, -1)
    masks = (candidates.stored > 0).view(np.uint8)
    rims = np.array([cv2.dilate(mask, _RIM) - mask for mask in masks], np.float32)
    members, rims = (
        expit(candidates.log_odds()).reshape(len(masks), -1),
        rims.reshape(len(masks), -1),
    )
    inside = masks.reshape(len(masks), -1).astype(np.float32)
    areas, expected, shared = inside.sum(1), chances.sum() + 1, inside @ chances.ravel()
    frame = np.hstack([masks[:, 0], masks[:, -1], masks[:, :, 0], masks[:, :, -1]]).mean(1)
    cues = [
        4 * candidates.qualities - 2,
        np.log(candidates.repeats),
        4 * (members > 0.8).sum(1) / (members > 0.2).sum(1) - 2,  # stability
        np.log(areas / expected) / 2,
        2 * shared / expected,
        4 * shared / (areas + expected - shared),
        3 * np.sqrt(frame),
        inside @ pixels / areas[:, None],
        rims @ pixels / (rims.sum(1)[:, None] + 1),
    ]
    return BlendCues(pixels, members, np.column_stack(cues).astype(np.float32))


def blend(weights: Weights, cues: BlendCues, xp: ModuleType = np) -> Any:
    """Log odds for each pixel. The fit gives torch as `xp`, and a further axis in front."""

    def layer(name: str, *parts: Any) -> Any:
        return xp.concatenate(parts, -1) @ weights[name][:-1] + weights[name][-1]

    # Each candidate has a verdict on its pixels, and a say in each of a few pools.
    state = layer("candidate", cues.candidates).clip(min=0)
    verdicts = xp.tanh(layer("verdict", state, cues.candidates))
    says = xp.exp(layer("say", state, cues.candidates).clip(max=20))
    over = cues.members.swapaxes(-1, -2)
    total = over @ says
    pooled = [over @ (says * verdicts) / (total + 1), total / (total + 1)]
    state = layer("pixel", cues.pixels, *pooled).clip(min=0)
    return 4 * (cues.pixels[..., 0] + layer("odds", state, cues.pixels, *pooled)[..., 0])
