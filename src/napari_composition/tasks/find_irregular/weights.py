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
class ChosenCueWeights(CueWeights):
    """For a kind of descriptor that is chosen in place of the default cues."""

    tries: int  # for each cell, shared among the searches
    overall_look: float  # the share of the image's mean descriptor that is taken off each one
    assistance: float  # the weight that the default cues keep beside it


@dataclass(frozen=True)
class IrregularityWeights:
    contrast: CueWeights
    edges: CueWeights
    wide_edges: CueWeights
    families: dict[Family, ChosenCueWeights]


WEIGHTS = read_weights(IrregularityWeights, __package__)
