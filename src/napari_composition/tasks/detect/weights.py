"""How the cues make a score. `benchmarks/fit.py detect` refits them."""

from dataclasses import dataclass

from ...common.weights import read_weights
from ...descriptors.settings import Family


@dataclass(frozen=True)
class DetectWeights:
    colour_layout: float
    colour_rarity: float
    colour_tolerance: float  # the colour distance at which those two fade
    rescoring: dict[Family, float]  # the share of a score that comes from describing each box


WEIGHTS = read_weights(DetectWeights, __package__)
