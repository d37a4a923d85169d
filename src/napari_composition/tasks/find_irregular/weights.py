"""How each cue's costs become a map. `benchmarks/fit.py find_irregular` refits them."""

from dataclasses import dataclass

from ...common.weights import read_weights
from ...descriptors.settings import Family


@dataclass(frozen=True)
class CueWeights:
    weight: float
    blur: float  # of its map, in cells
    peak: float  # how many times higher a regular image's map peaks than its costs' upper decile


@dataclass(frozen=True)
class IrregularityWeights:
    cues: dict[str, CueWeights]  # the default ones, and a kind that is "chosen" instead
    # For a chosen kind:
    tries: int
    overall_look: float  # the share of the image's mean descriptor that is taken off each one
    keeps_defaults: bool  # the default cues count beside it


WEIGHTS = read_weights(dict[Family, IrregularityWeights], __package__)
