"""How much each cue counts, in log odds."""

from dataclasses import dataclass

from ...common.weights import read_weights
from ...segmentation.evidence import BlendWeights


@dataclass(frozen=True)
class FamilyWeights:
    grid: float  # of the descriptors' own grid, beside histograms of each superpixel
    length: int  # of the features, after PCA
    appearance: float  # of one appearance model for the whole video


@dataclass(frozen=True)
class VideoWeights:
    saliency: dict[str, float]
    at_peak: float  # the first guess at a peak of saliency
    off_centre: float
    votes: dict[str, float]
    vote_bias: float
    families: dict[str, FamilyWeights]  # by family of descriptors
    objectness: dict[str, float]  # these two complete the strokes on a frame, as in Co-segment
    blend: BlendWeights


WEIGHTS = read_weights(VideoWeights, __package__)
