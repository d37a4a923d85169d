"""The first likelihood: affinities, the soup, priors and hints come together (eqs. 5 and 6)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...compose.affinity import Affinity
from ...compose.regions import NearestNeighbourField
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import Copies
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.hints import Hints
from ...images.order import Order
from ...segmentation.cues import weighted
from ...segmentation.evidence import SoupEvidence, log_odds_of
from ...segmentation.scene import SceneGraph
from .hints import hinted, spread_hints
from .recurrence import Recurrence, gain_threshold
from .settings import Likelihood
from .voters import MatchCosts, VoteGraph, find_voters
from .weights import WEIGHTS, CosegmentWeights

_FULL_TRUST, _ALIGNED_TRUST = 0.2, (0.6, 0.72)
_PLACE_CUES = ("centrality", "radius", "row")  # they count only as far as they are trusted


@dataclass(frozen=True)
class FirstGuess:
    """Each image's evidence and log odds by superpixel, and who votes for whom."""

    evidence: list[SoupEvidence]
    log_odds: list[NDArray]
    graphs: list[VoteGraph]
    starts: NDArray[np.intp]  # each image's first superpixel as a voter, then their number
    costs: Sequence[MatchCosts]
    recurrences: list[Recurrence]
    trust: float  # in the centre prior
    order: Order  # of the images that vote
    weights: CosegmentWeights


def estimate(
    job: Job,
    settings: Likelihood,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    fields: Sequence[list[NearestNeighbourField]],
    affinities: Sequence[Affinity],
    scenes: list[SceneGraph],
    hints: Hints,
) -> FirstGuess:
    count, weights = len(scenes), WEIGHTS[pyramids[0].family]
    starts = np.cumsum([0] + [len(scene.superpixels) for scene in scenes])
    # Of identical images, one with strokes votes for all.
    order = copies.distinct
    chosen = {order.digests[index]: index for index in hinted(order, hints)}
    voters = np.array([chosen.get(digest, index) for index, digest in enumerate(order.digests)])
    order, voter_starts = replace(order, indices=voters[order.indices]), starts[[*voters, count]]
    costs: SpooledList[MatchCosts] = SpooledList(count)

    def link(index: int) -> VoteGraph:
        graph, own_costs = find_voters(scenes, index, fields[index], voter_starts)
        costs.store(index, own_costs)
        return graph

    graphs = job.map(link, count, share=0.3)
    trust = _centre_trust(scenes, graphs, order)
    recurrences = job.spread(Recurrence.of, scenes, fields, affinities, share=0.3)
    threshold = gain_threshold(float(np.median([one.peak for one in order.pick(recurrences)])))

    def guess(index: int) -> tuple[SoupEvidence, NDArray]:
        scene, densities = scenes[index], recurrences[index].densities
        affinity = settings.recurrence * recurrences[index].log_odds(weights.affinity, threshold)
        evidence = soup_evidence(settings, weights, scene, affinity, densities, trust)
        if settings.density_only:
            soup = scene.segments.likelihood(np.maximum(densities, 0), settings.best_segments)
            return evidence, log_odds_of(soup)
        return evidence, evidence.log_odds()

    guesses = job.map(guess, count, share=0.15)
    evidence, log_odds = [one for one, _ in guesses], [odds for _, odds in guesses]
    if any(hints):
        evidence = spread_hints(job, order, evidence, copies, pyramids, hints, settings.hints)
        log_odds = job.map(lambda index: evidence[index].log_odds(), count, share=0)
    return FirstGuess(evidence, log_odds, graphs, starts, costs, recurrences, trust, order, weights)


def soup_evidence(
    settings: Likelihood,
    weights: CosegmentWeights,
    scene: SceneGraph,
    affinity: NDArray,
    densities: NDArray,
    trust: float,
) -> SoupEvidence:
    share = min(max(trust / _FULL_TRUST, 0), 1)
    cues = scene.cues | {name: share * scene.cues[name] for name in _PLACE_CUES}
    # Where objects are framed alike, the frame finds them. Density would only pick their core.
    density = weights.density * np.interp(trust, _ALIGNED_TRUST, (1, weights.aligned_density))
    objectness = settings.prior * weighted(weights.objectness, scene.segments.cues)
    return SoupEvidence(
        scene.superpixels,
        scene.segments,
        settings.prior * weighted(weights.scene.prior, cues) + affinity + weights.scene.bias,
        objectness + settings.recurrence * float(density) * densities,
        weights.blend,
        settings.best_segments,
    )


def _centre_trust(scenes: list[SceneGraph], graphs: list[VoteGraph], order: Order) -> float:
    """The correlation between a superpixel's distance from the centre, and that of its matches."""
    radii = np.concatenate([scene.cues["radius"] for scene in scenes])
    own = np.concatenate([scene.cues["radius"] for scene in order.pick(scenes)])
    theirs = np.concatenate([graph.matches @ radii for graph in order.pick(graphs)])
    return float(np.mean(own * theirs) / (own.std() * theirs.std() + 1e-9))
