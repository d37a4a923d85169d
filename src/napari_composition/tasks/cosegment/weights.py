"""How much each cue counts, in log odds. One set for each family of descriptors serves all data."""

from dataclasses import dataclass

from ...descriptors.pyramid import Pyramid


@dataclass(frozen=True)
class Objectness:
    """What makes a segment look like an object."""

    area: float
    contour: float  # strong edges along its outline
    side_contact: float
    frame_contact: float
    reach: float  # spread against area, which keeps limbs and wings attached
    stability: float  # how much larger the next segment around it is
    salience: float = 0.0


@dataclass(frozen=True)
class Weights:
    # The evidence for a patch.
    enclosure: float
    clutter: float
    centrality: float
    radius: float
    low: float
    salience: float
    affinity: float
    bias: float
    # The score of a segment.
    objectness: Objectness
    density: float
    aligned_density: float  # the share of that which is left where objects are framed alike
    overlap: float
    # The log odds of a patch, from its evidence and from the segments over it.
    evidence: float
    soup: float
    offset: float
    # The votes of the other images.
    conviction: float
    vote: float
    turnout: float
    neutral_turnout: float
    segment_vote: float
    # How far an image must stand out to be flagged, and as a source of pieces to be left empty.
    doubt: float
    absence: float  # set high, since to empty a good mask is worse than to keep a bad one


HANDCRAFTED = Weights(
    enclosure=1.1, clutter=-0.25, centrality=5.5, radius=-0.4, low=0.3, salience=0.0,
    affinity=0.85, bias=-1.0,
    objectness=Objectness(4.5, 1.75, -4.9, -1.9, 0.85, 0.5), density=7.0, aligned_density=0.25,
    overlap=7.0,
    evidence=0.7, soup=5.7, offset=-2.0,
    conviction=2.7, vote=4.9, turnout=6.5, neutral_turnout=0.32, segment_vote=4.0,
    doubt=0.45, absence=0.8,
)  # fmt: skip
LEARNED = Weights(
    enclosure=1.1, clutter=0.0, centrality=2.1, radius=1.8, low=0.0, salience=0.67,
    affinity=0.55, bias=-1.0,
    objectness=Objectness(6.6, 1.4, -2.7, -0.2, 1.1, 0.85, 0.85), density=5.2, aligned_density=1.0,
    overlap=6.7,
    evidence=1.0, soup=3.2, offset=-1.2,
    conviction=3.5, vote=5.7, turnout=8.5, neutral_turnout=0.34, segment_vote=6.5,
    doubt=0.75, absence=1.35,
)  # fmt: skip


def weights_for(pyramid: Pyramid) -> Weights:
    return LEARNED if pyramid.family == "learned" else HANDCRAFTED
