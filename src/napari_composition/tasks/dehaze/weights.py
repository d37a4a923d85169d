"""The numbers that `benchmarks/fit.py dehaze` fits. Each table has a weight for each cue."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...common.weights import read_weights


@dataclass(frozen=True)
class TransmissionWeights:
    level: dict[str, float]  # how far a region's log transmission lies above its bound
    trust: dict[str, float]  # the log weight of that level
    border: dict[str, float]  # the log weight of the link between two neighbours
    slope: dict[str, float]  # the difference that is expected along it
    partner: dict[str, float]  # the log weight of a pair's ratio


@dataclass(frozen=True)
class DehazeWeights:
    airlight: dict[str, float]  # a candidate's log probability
    transmission: TransmissionWeights
    haziness: dict[str, float]  # the log odds that there is haze at all


def weighted(cues: Mapping[str, NDArray | float], weights: Mapping[str, float]) -> NDArray:
    return np.array([weights[name] for name in cues]) @ np.array(list(cues.values()))


WEIGHTS = read_weights(DehazeWeights, __package__)
