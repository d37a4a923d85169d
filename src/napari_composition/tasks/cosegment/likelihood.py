"""The first likelihood: affinities, the soup and priors come together (eqs. 5 and 6)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import chained
from ...compose.affinity import Affinity
from ...compose.regions import NearestNeighbourField
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import Copies
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.order import Order
from ...pipeline.model import Model
from ...segmentation.cues import weighted
from ...segmentation.evidence import SoupEvidence, log_odds_of
from ...segmentation.scene import SceneGraph
from .learnt import Learnt, learnt_in
from .placing import in_frame, usual_places
from .recurrence import Recurrence, gain_threshold
from .settings import Likelihood
from .voters import MatchCosts, VoteGraph, find_voters
from .weights import WEIGHTS, CosegmentWeights

_FULL_TRUST, _ALIGNED_TRUST, _FRAMED_TRUST = 0.2, (0.6, 0.72), (0.4, 0.75)
_FEW, _COPY_PEAKS = (2, 9), (1.5, 2.0)
# What each loses with the fewest partners. The measured trust gives way to the usual one.
_SCARCE_RECURRENCE, _SCARCE_VOTES, _SCARCE_TRUST, _USUAL_TRUST = 0.3, 0.7, 0.6, 0.35
_PLACE_CUES = ("centrality", "radius", "row")  # they count only as far as they are trusted


@dataclass(frozen=True)
class FirstGuess:
    """Each image's evidence and log odds by superpixel, and who votes for whom.

    In `pyramids`, `labels` and `starts`, the exemplars of an applied run follow the images.
    """

    evidence: list[SoupEvidence]
    log_odds: list[NDArray]
    graphs: list[VoteGraph]
    places: list[NDArray]  # how much more than elsewhere the others have their objects there
    starts: NDArray[np.intp]  # each image's first superpixel as a voter, then their number
    costs: Sequence[MatchCosts]
    recurrences: list[Recurrence]
    trust: float  # in the centre prior
    peak: float  # the usual one of the recurrences
    vote_share: float  # how far votes count, given the number of voters
    weights: CosegmentWeights
    copies: Copies
    pyramids: Sequence[Pyramid]
    scenes: list[SceneGraph]
    labels: list[NDArray]  # the pictures of superpixels
    streams: list[int]  # of random numbers
    learnt: Learnt | None
    turns: bool  # whether searches try quarter turns

    @property
    def order(self) -> Order:
        """Of the images that vote."""
        return self.copies.distinct

    def poll(self, index: int, votes: NDArray) -> NDArray:
        """The votes that an image's superpixels get, from their matches and for their places."""
        return self.graphs[index].poll(votes) + self.weights.place * self.places[index]

    @property
    def settled(self) -> dict[int, NDArray]:
        """The exemplars' log odds."""
        exemplars = self.learnt.exemplars if self.learnt else []
        return {at: each.log_odds for at, each in enumerate(exemplars, len(self.scenes))}


def own_streams(copies: Copies) -> list[int]:
    """Streams of random numbers that no other image has a say in."""
    return [int.from_bytes(digest[:8]) for digest in copies.order.digests]


def estimate(
    job: Job,
    settings: Likelihood,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    fields: Sequence[list[NearestNeighbourField]],
    affinities: Sequence[Affinity],
    scenes: list[SceneGraph],
    model: Model | None,
) -> FirstGuess:
    count, weights, learnt = len(scenes), WEIGHTS[pyramids[0].family], learnt_in(model)
    exemplars, turns = learnt.exemplars if learnt else [], fields[0][0].turns
    labels = [scene.superpixels.labels for scene in scenes] + [at.labels for at in exemplars]
    sizes = [len(scene.superpixels) for scene in scenes] + [len(at.log_odds) for at in exemplars]
    starts, costs = np.cumsum([0, *sizes]), SpooledList[MatchCosts](count)

    def link(index: int) -> VoteGraph:
        graph, own_costs = find_voters(scenes[index], fields[index], labels, starts)
        costs.store(index, own_costs)
        return graph

    graphs = job.map(link, count, share=0.3)
    recurrences = job.spread(Recurrence.of, scenes, fields, affinities, share=0.4)
    if learnt:
        trust, peak, streams = float(learnt.trust), float(learnt.peak), own_streams(copies)
    else:
        order = copies.distinct
        trust, streams = _centre_trust(scenes, graphs, order), order.ranks.tolist()
        peak = float(np.median([one.peak for one in order.pick(recurrences)]))
    threshold = gain_threshold(peak)
    scarcity = _scarcity(len(exemplars) if learnt else len(copies.distinct) - 1, peak)
    recurrence = settings.recurrence * (1 - _SCARCE_RECURRENCE * scarcity)
    settings = settings.model_copy(update={"recurrence": recurrence})
    steadied = trust + _SCARCE_TRUST * scarcity * (_USUAL_TRUST - trust)

    def guess(index: int) -> tuple[SoupEvidence, NDArray]:
        scene, densities = scenes[index], recurrences[index].densities
        affinity = settings.recurrence * recurrences[index].log_odds(weights.affinity, threshold)
        evidence = soup_evidence(settings, weights, scene, affinity, densities, steadied)
        if settings.density_only:
            soup = scene.segments.likelihood(np.maximum(densities, 0), settings.best_segments)
            return evidence, log_odds_of(soup)
        return evidence, evidence.log_odds()

    guesses = job.map(guess, count, share=0.3)
    evidence, log_odds = [one for one, _ in guesses], [odds for _, odds in guesses]
    if learnt:
        frames = [in_frame(each.labels, each.log_odds) for each in exemplars]
    else:
        frames = [in_frame(labels[at], log_odds[at]) for at in order.indices]
    places = usual_places(frames, scenes, None if learnt else order.ranks, turns)
    everyone = chained(pyramids, [each.pyramid for each in exemplars])
    return FirstGuess(
        evidence, log_odds, graphs, places, starts, costs, recurrences, trust, peak,
        1 - _SCARCE_VOTES * scarcity, weights, copies, everyone, scenes, labels, streams, learnt,
        turns,
    )  # fmt: skip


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
    # There the object also fills its place, as a cell does and its nucleus does not.
    area = weights.aligned_area * float(np.interp(trust, _FRAMED_TRUST, (0, 1)))
    segments = scene.segments
    objectness = settings.prior * (
        weighted(weights.objectness, segments.cues) + area * segments.areas
    )
    return SoupEvidence(
        scene.superpixels,
        scene.segments,
        settings.prior * weighted(weights.scene.prior, cues) + affinity + weights.scene.bias,
        objectness + settings.recurrence * float(density) * densities,
        weights.blend,
        settings.best_segments,
    )


def _scarcity(partners: int, peak: float) -> float:
    """From 0 to 1. The matches in a few partners are mostly chance, unless they show copies."""
    return float(np.interp(partners, _FEW, (1, 0)) * np.interp(peak, _COPY_PEAKS, (1, 0))) * bool(
        partners
    )


def _centre_trust(scenes: list[SceneGraph], graphs: list[VoteGraph], order: Order) -> float:
    """The correlation between a superpixel's distance from the centre, and that of its matches."""
    radii = np.concatenate([scene.cues["radius"] for scene in scenes])
    own = np.concatenate([scene.cues["radius"] for scene in order.pick(scenes)])
    theirs = np.concatenate([graph.matches @ radii for graph in order.pick(graphs)])
    return float(np.mean(own * theirs) / (own.std() * theirs.std() + 1e-9))
