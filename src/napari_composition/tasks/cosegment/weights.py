"""How much each cue counts, in log odds. One set for each family of descriptors serves all data."""

from dataclasses import dataclass

from ...common.weights import read_weights
from ...segmentation.evidence import BlendWeights
from ...segmentation.scene import SceneWeights


@dataclass(frozen=True)
class CosegmentWeights:
    scene: SceneWeights
    affinity: float  # for a superpixel
    objectness: dict[str, float]  # for a segment, as are the next two
    density: float
    aligned_density: float  # the share of that which is left where objects are framed alike
    aligned_area: float  # and what the weight of a segment's area gains there
    blend: BlendWeights
    inverse_temperature: float  # turns log odds into votes
    vote: float  # of a superpixel's votes, less their mean over the image
    place: float  # among those votes, of where the other images have their objects
    mean_vote: float
    vote_bias: float
    segment_vote: float
    growth: float  # offsets the graph cut's habit of trimming thin parts
    reassurance: float  # how far a part that recurs well raises the confidence
    doubt: float  # how far an image must stand out to be flagged
    absence: float  # and to be left empty; high, since that is worse than to keep a bad mask


WEIGHTS = read_weights(dict[str, CosegmentWeights], __package__)
