"""The first likelihood: affinities, the soup, priors and hints come together (eqs. 5 and 6)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from ...compose.affinity import Affinity
from ...compose.consensus import Electorate, link, relative_costs
from ...compose.regions import NearestNeighbourField
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import Copies
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.hints import Hints
from ...images.order import Order
from ...segmentation import priors
from ...segmentation.scene import Scene
from . import guidance
from .evidence import Evidence, LargeObjects, SpotField, log_odds_of
from .layout import choose_polarity
from .recurrence import Recurrence, bar, shortfall
from .settings import Likelihood
from .spots import Spots
from .weights import Weights, weights_for

_FULL_TRUST, _ALIGNED_TRUST = 0.2, (0.6, 0.72)


@dataclass(frozen=True)
class FirstGuess:
    """Each image's evidence and log odds by patch, and who votes for whom."""

    evidence: list[Evidence]
    log_odds: list[NDArray[np.float32]]
    electorate: Electorate
    starts: NDArray[np.intp]  # each image's first patch in the electorate, then their number
    partners: NDArray[np.intp]  # (images, visits)
    costs: Sequence[NDArray[np.float32]]  # see `relative_costs`
    usual_costs: list[NDArray[np.float32]]
    peaks: NDArray[np.float64]  # see `Recurrence`
    order: Order  # of the images that vote
    weights: Weights


def estimate(
    job: Job,
    settings: Likelihood,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    visits: Sequence[list[NearestNeighbourField]],
    affinities: Sequence[Affinity],
    scenes: list[Scene],
    hints: Hints,
) -> FirstGuess:
    count, weights = len(scenes), weights_for(pyramids[0])
    starts = np.cumsum([0] + [len(scene.patches) for scene in scenes])
    # Of identical images, one with strokes votes for all.
    order = copies.distinct
    hinted = {order.digests[index]: index for index in guidance.hinted(order, hints)}
    voters = np.array([hinted.get(digest, index) for index, digest in enumerate(order.digests)])
    order = replace(order, indices=voters[order.indices])
    electorate, costs, usual, partners = _electorate(job, scenes, visits, starts[[*voters, count]])
    trust = _trust(scenes, electorate, starts, order)

    recurrences = job.spread(Recurrence.of, scenes, visits, affinities, share=0.3)
    peaks = np.array([recurrence.peak for recurrence in recurrences])
    least_gain = bar(float(np.median(peaks[order.indices])))
    # Where objects are framed alike, the frame finds them. Density would only pick their core.
    need = float(np.interp(trust, _ALIGNED_TRUST, (1, weights.aligned_density)))

    def affinity(index: int) -> NDArray:
        gains = recurrences[index].gains
        cue = weights.affinity * (gains - least_gain) - shortfall(gains, least_gain)
        return settings.recurrence * cue

    def large(index: int) -> tuple[LargeObjects, NDArray]:
        scene, densities = scenes[index], recurrences[index].densities
        prior = scene.distinct + min(max(trust / _FULL_TRUST, 0), 1) * scene.central
        evidence = LargeObjects(
            scene.patches,
            scene.segments,
            settings.prior * prior + affinity(index) + weights.bias,
            settings.prior * scene.segments.objectness
            + settings.recurrence * weights.density * need * densities,
            settings.best_segments,
            weights,
        )
        if settings.density_only:
            soup = scene.segments.likelihood(np.maximum(densities, 0), settings.best_segments)
            return evidence, log_odds_of(soup)
        return evidence, evidence.log_odds()

    polarity = choose_polarity(
        job, settings, copies, trust, hints, lambda i: large(i)[1][scenes[i].patches.labels]
    )

    def field(index: int) -> tuple[SpotField, NDArray]:
        assert polarity is not None
        patches, spots = scenes[index].patches, Spots.of(copies[index], polarity)
        contrast = log_odds_of(patches.pool(expit(spots.log_odds(copies[index]))))
        evidence = SpotField(patches, spots, contrast, np.zeros_like(contrast)).plus(
            affinity(index)
        )
        return evidence, evidence.log_odds()

    guesses: list[tuple[Evidence, NDArray]]
    guesses = job.map(lambda index: field(index) if polarity else large(index), count, share=0.15)
    evidence, log_odds = [one for one, _ in guesses], [odds for _, odds in guesses]
    if any(hints):
        evidence = guidance.guide(job, order, evidence, copies, pyramids, hints, settings.hints)
        log_odds = job.map(lambda index: evidence[index].log_odds(), count, share=0)
    return FirstGuess(
        evidence, log_odds, electorate, starts, partners, costs, usual, peaks, order, weights
    )


def _electorate(
    job: Job, scenes: list[Scene], visits: Sequence[list[NearestNeighbourField]], starts: NDArray
) -> tuple[Electorate, Sequence[NDArray], list[NDArray], NDArray]:
    """Also each image's relative and usual costs, and its partners."""
    labels = [scene.patches.labels[None] for scene in scenes]
    costs: SpooledList[NDArray] = SpooledList(len(scenes))

    def work(index: int) -> tuple[sparse.csr_array, NDArray, list[int]]:
        centres, own = scenes[index].patches.centres, visits[index]
        relative, usual = relative_costs(centres, own)
        costs.store(index, relative)
        return link(centres, own, relative, labels, starts), usual, [one.partner for one in own]

    links, usual, partners = zip(*job.map(work, len(scenes), share=0.3), strict=True)
    electorate = Electorate.of([scene.diffusion for scene in scenes], links)
    return electorate, costs, list(usual), np.array(partners)


def _trust(scenes: list[Scene], electorate: Electorate, starts: NDArray, order: Order) -> float:
    """Do central patches match central patches? If not, the place in the frame means nothing."""
    radii = np.concatenate(
        [scene.patches.centred(priors.radius(scene.patches)) for scene in scenes]
    )
    rows = np.concatenate([np.arange(starts[at], starts[at + 1]) for at in order.indices])
    radii, theirs = radii[rows], (electorate.partners @ radii)[rows]
    return float(np.mean(radii * theirs) / (radii.std() * theirs.std() + 1e-9))
