"""How much each cue counts, in log odds. One set serves all data; docs/benchmarks.md says how
they were chosen."""

from dataclasses import dataclass, replace

from ..descriptors.pyramid import Pyramid


@dataclass(frozen=True)
class Weights:
    # The evidence for a patch.
    enclosure: float = 1.65
    clutter: float = -0.75
    salience: float = 0.0
    centrality: float = 4.0
    radius: float = 0.55
    low: float = 0.65
    affinity: float = 1.2
    bias: float = -1.33
    # The score of a segment.
    objectness: float = 1.0
    density: float = 5.3
    overlap: float = 6.0
    # The likelihood of a patch.
    evidence: float = 0.76
    soup: float = 5.1
    offset: float = -1.6
    # The votes of the other images.
    conviction: float = 1.85
    vote: float = 4.0
    turnout: float = 5.0
    neutral_turnout: float = 0.39
    segment_vote: float = 2.5


_HANDCRAFTED = Weights()
_LEARNED = replace(Weights(), salience=1.0)


def weights_for(pyramid: Pyramid) -> Weights:
    return _LEARNED if pyramid.is_learned else _HANDCRAFTED
