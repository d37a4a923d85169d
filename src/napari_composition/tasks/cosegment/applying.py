"""Learns from a finished run, and composes new images from it in place of one another."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Lazy, chained
from ...compose import affinity
from ...compose import stages as shared
from ...compose.collaboration import query_levels, search_partners
from ...compose.regions import NearestNeighbourField
from ...compose.settings import Affinities, Rarity, Regions
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import COPIES, Copies
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.order import is_duplicate, thumbnail
from ...images.pixels import resize
from ...pipeline.model import MODEL, Model
from ...pipeline.values import Values
from ...segmentation.scene import guiding_axes
from ...segmentation.settings import GraphCut
from .confidence import most_confidence
from .learnt import Exemplar, Learnt, learnt_in
from .likelihood import own_streams
from .masks import joint_colours
from .presence import object_cost, visiting_level
from .voting import ConsensusRounds

_MOST_EXEMPLARS, _MOST_TEACHERS = 32, 24
Fields = Sequence[list[NearestNeighbourField]]


def learn(
    consensus: ConsensusRounds, rarity: shared.Rarities, fields: Fields, cut: GraphCut
) -> Learnt:
    """The teachers and an even sample of the other images stand for the run."""
    guess, teachers, order = consensus.guess, consensus.teachers, consensus.guess.order
    # Of duplicates one is enough, and a teacher goes first.
    taught = list({order.ranks[at]: at for at in teachers}.values())
    others = [at for at in order.indices if order.ranks[at] not in order.ranks[taught]]
    taught = _spread(taught, max(_MOST_TEACHERS, _MOST_EXEMPLARS - len(others)))
    chosen = [*taught, *_spread(others, _MOST_EXEMPLARS - len(taught))]

    def exemplar(index: int) -> Exemplar:
        rgb, pyramid, teacher = guess.copies[index], guess.pyramids[index], teachers.get(index)
        labels = np.ascontiguousarray(guess.labels[index][::2, ::2])
        log_odds = teacher.log_odds if teacher else consensus.rounds[-1][index]
        level = visiting_level(pyramid)
        costs = [object_cost(at, labels, log_odds) for at in fields[index] if at.level == level]
        return Exemplar(
            resize(rgb, labels.shape), thumbnail(rgb), pyramid, labels, log_odds,
            float(teacher.authority if teacher else 0), float(np.mean(costs)),
        )  # fmt: skip

    is_joint = cut.colour_models == "joint"
    return Learnt(
        list(map(exemplar, chosen)),
        consensus.lesson,
        rarity.words,
        affinity.typical_rarity(order.pick(rarity)),
        guess.trust,
        guess.peak,
        consensus.presence.norms,
        most_confidence(guess.copies),
        guiding_axes(guess.copies, guess.pyramids, guess.weights.scene),
        joint_colours(Job(), consensus, cut.threshold, chosen) if is_joint else None,
    )


def rarity(
    job: Job, settings: Rarity, copies: Copies, pyramids: Sequence[Pyramid], model: Model | None
) -> list[NDArray]:
    if learnt := learnt_in(model):
        return shared.Rarities(job, pyramids, learnt.words)
    return shared.RARITY.run(job, settings, copies, pyramids)


def search(
    job: Job,
    settings: Regions,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    model: Model | None,
) -> Fields:
    """The exemplars are numbered on from the last new image."""
    if not (learnt := learnt_in(model)):
        return shared.REGIONS.run(job, settings, copies, pyramids, rarity)
    count, streams = len(pyramids), own_streams(copies)
    everyone = chained(pyramids, [each.pyramid for each in learnt.exemplars])
    known = np.array([each.thumbnail for each in learnt.exemplars])

    def work(index: int) -> list[NearestNeighbourField]:
        rng, others = job.rng(streams[index]), np.flatnonzero(~is_duplicate(copies[index], known))
        partners = np.resize(
            rng.permutation(count + others) if len(others) else index, settings.partners
        )
        levels = query_levels(pyramids[index])
        return search_partners(settings, everyone, index, partners.tolist(), levels, [], rng)

    return SpooledList.spread(job, work, range(count), stays=True)


def score(
    job: Job,
    settings: Affinities,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    fields: Fields,
    model: Model | None,
) -> Sequence[affinity.Affinity]:
    if not (learnt := learnt_in(model)):
        return affinity.score(job, settings, copies, pyramids, rarity, fields)
    typical, streams = learnt.typical_rarity, own_streams(copies)
    return affinity.score_against(job, settings, typical, streams, pyramids, rarity, fields)


def with_exemplars(values: Values) -> Values:
    """For drawing: with the applied run's pictures after the working copies."""
    if not (learnt := learnt_in(values[MODEL])):
        return values

    def picture(number: int) -> NDArray[np.uint8]:
        small = learnt.exemplars[number].copy
        return resize(small, (2 * small.shape[0], 2 * small.shape[1]))

    return values | {COPIES: chained(values[COPIES], Lazy(picture, len(learnt.exemplars)))}


def _spread(indices: list[int], most: int) -> list[int]:
    return [
        indices[at] for at in np.linspace(0, len(indices) - 1, min(most, len(indices)), dtype=int)
    ]
