"""The numbers that `benchmarks/fit.py dehaze` fits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...common.weights import read_weights
from .network import Network


@dataclass(frozen=True, eq=False)
class DehazeWeights:
    brightness_tolerance: float  # the bandwidths of the mean shift over the pairs' airlights
    hue_tolerance: float
    trust: float  # the share of that shift which is taken
    layers: dict[str, list[list[float]]]

    @cached_property
    def network(self) -> Network:
        return Network({name: np.array(rows, np.float32) for name, rows in self.layers.items()})


WEIGHTS = read_weights(DehazeWeights, __package__)
