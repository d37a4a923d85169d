"""How much each cue counts. One set for each family of descriptors serves all data."""

from dataclasses import dataclass

from ...common.weights import read_weights
from ...segmentation.scene import SceneWeights


@dataclass(frozen=True)
class SegmentAtWeights:
    scene: SceneWeights
    segment: dict[str, float]  # of the cues in a segment's score
    temperature: float  # of the softmax that blends the segments
    composition: float  # in a superpixel's log odds


WEIGHTS = read_weights(dict[str, SegmentAtWeights], __package__)
