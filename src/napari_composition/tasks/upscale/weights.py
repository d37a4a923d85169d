"""The numbers that `benchmarks/fit.py upscale` fits."""

from dataclasses import dataclass

from ...common.weights import read_weights


@dataclass(frozen=True)
class UpscaleWeights:
    widening: float  # of the variance of a wide kernel
    detail_error: float  # how far off the enlarged image is expected to be, in units of contrast


WEIGHTS = read_weights(UpscaleWeights, __package__)
