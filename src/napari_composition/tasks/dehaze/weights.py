"""The numbers that `benchmarks/fit.py dehaze` fits."""

from dataclasses import dataclass

from ...common.weights import read_weights


@dataclass(frozen=True)
class DehazeWeights:
    tolerance: float  # of a pair's vote for the airlight, and of its two measures of the ratio
    extrapolation: float  # without a sky: away from the scene's mean colour
    support: float  # without a sky: this many agreeing pairs count as much as the dark channel
    closing: float  # how far pale objects take the transmission of their surroundings
    gain: float  # from the lower bound of the transmission to its likely value
    offset: float
    haze_odds: tuple[float, ...]  # log odds: the weights of `haze_features`, then a bias


WEIGHTS = read_weights(DehazeWeights, __package__)
