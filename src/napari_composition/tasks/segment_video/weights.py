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
    votes: dict[str, float]  # of the first guess and of each kind of voter, and a bias
    merits: dict[str, float]  # by which a video chooses among the outcomes of its first guesses
    families: dict[str, FamilyWeights]  # by family of descriptors
    objectness: dict[str, float]  # these two complete the strokes on a frame, as in Co-segment
    blend: BlendWeights


WEIGHTS = read_weights(VideoWeights, __package__)
