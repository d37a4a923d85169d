"""The numbers that `benchmarks/fit.py dehaze` fits."""

from dataclasses import dataclass

from ...common.weights import read_weights


@dataclass(frozen=True)
class DehazeWeights:
    colour_tolerance: float  # the bandwidth of the mean shift over the pairs' airlights
    ratio_tolerance: float  # between a pair's contrast ratio and that of its dark channels
    extrapolation: float  # without a sky: away from the scene's mean colour
    brightening: float  # without a sky: towards the dark channel's estimate
    closing: float  # how far pale objects take the transmission of their surroundings
    gain: float  # from the lower bound of the transmission to its likely value
    offset: float
    haze_odds: tuple[float, ...]  # log odds: the weights of `haze_features`, then a bias


WEIGHTS = read_weights(DehazeWeights, __package__)
