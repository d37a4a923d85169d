"""Searches a whole collection at a fixed cost per image: images advise each other where to look."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..common.lazy import Lazy
from ..descriptors.pyramid import Pyramid
from ..execution.job import Job
from ..execution.spool import SpooledList
from ..images.order import Order
from .gain import gain
from .regions import NearestNeighbourField, find_field
from .settings import Regions

_ADVISERS = 4
_ADVISED_ROUNDS = 2


def query_levels(pyramid: Pyramid) -> range:
    """Searching from every other level, into all levels, covers every ratio of sizes."""
    return range(0, len(pyramid.shapes), 2)


def collaborate(
    job: Job,
    settings: Regions,
    order: Order,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    leads: NDArray | None = None,
) -> Sequence[list[NearestNeighbourField]]:
    """Each image's fields: first to random partners, then to its partners' partners.

    Partners are chosen by their rank in `order`. For each rank, `leads` names others to try before
    random ones. The aim is then to compare partners, so all searches start from one level.
    """
    count, ranks = len(pyramids), order.ranks.tolist()
    advised = round(settings.partners * settings.advice / _ADVISED_ROUNDS)
    past: list[list[tuple[int, int]]] = [[] for _ in range(count)]  # partners and levels
    links: list[dict[int, float]] = [{} for _ in order.indices]  # between ranks

    def search_round(number: int, size: int) -> SpooledList[list[NearestNeighbourField]]:
        advisers = [sorted(link, key=link.__getitem__)[-_ADVISERS:] for link in links]

        def work(index: int) -> tuple[list[NearestNeighbourField], list[float]]:
            rank = ranks[index]
            rng, seen = job.rng(number, rank), {ranks[other] for other, _ in past[index]}
            advice = Counter(other for adviser in advisers[rank] for other in advisers[adviser])
            if leads is not None and not number:
                advice = Counter(leads[rank].tolist())
            pyramid = pyramids[index]
            levels = query_levels(pyramid) if leads is None else [min(1, len(pyramid.shapes) - 1)]
            others = _choose(rank, len(order), size, advice, seen, rng)
            partners = [index if other == rank else int(order.indices[other]) for other in others]
            found = search_partners(settings, pyramids, index, partners, levels, past[index], rng)
            return found, _strengths(found, pyramid, rarity[index])

        fields: SpooledList[list[NearestNeighbourField]] = SpooledList(count)
        strengths, share = {}, size / settings.partners
        # To send an image's partners to a worker would take longer than to search them.
        for index, (found, strength) in job.each(work, range(count), share=share, stays=True):
            fields.store(index, found, sum(new.nbytes for new in found))
            past[index] += [(new.partner, new.level) for new in found]
            strengths[index] = list(
                zip([ranks[new.partner] for new in found], strength, strict=True)
            )
        for rank, index in enumerate(order.indices):  # in this order, whichever finished first
            for other, weight in strengths[index]:
                for a, b in ((rank, other), (other, rank)):
                    links[a][b] = max(links[a].get(b, 0.0), weight)
        return fields

    sizes = [settings.partners - advised * _ADVISED_ROUNDS] + [advised] * _ADVISED_ROUNDS
    rounds = [search_round(number, size) for number, size in enumerate(sizes) if size]
    return Lazy(lambda index: [one for fields in rounds for one in fields[index]], count)


def search_partners(
    settings: Regions,
    pyramids: Sequence[Pyramid],
    index: int,
    partners: Sequence[int],
    levels: Sequence[int],
    past: Sequence[tuple[int, int]],
    rng: np.random.Generator,
) -> list[NearestNeighbourField]:
    """Levels take turns, and a partner that is seen again is seen from a new level.

    `past` holds the partner and the level of each earlier search.
    """
    found, done, own = [], Counter(past), pyramids[index]
    for number, partner in enumerate(partners, len(past)):
        turn = number % len(levels)
        level = min((*levels[turn:], *levels[:turn]), key=lambda at: done[partner, at])
        done[partner, level] += 1
        found.append(
            find_field(
                {partner: pyramids[partner], index: own}, index, level, partner, rng,
                samples=settings.samples, mirror=settings.mirror, turns=settings.tries_turns,
            )
        )  # fmt: skip
    return found


def _strengths(
    fields: list[NearestNeighbourField], pyramid: Pyramid, rarity: NDArray
) -> list[float]:
    """How much better than chance each field's cells match, on average."""
    strengths = np.empty(len(fields))
    for level in {one.level for one in fields}:
        rows = [row for row, one in enumerate(fields) if one.level == level]
        errors = np.stack([fields[row].errors for row in rows])
        strengths[rows] = gain(pyramid.on_grid(rarity, level).ravel(), errors).clip(0).mean(1)
    return strengths.tolist()


def _choose(
    index: int, count: int, size: int, advice: Counter, seen: set[int], rng: np.random.Generator
) -> list[int]:
    """The most advised unseen partners, then random unseen ones, then seen ones in turn."""
    if count == 1:
        return [index] * size
    drawn = rng.choice(count - 1, min(count - 1, size + len(seen)), replace=False)
    others = [int(other + (other >= index)) for other in drawn]
    wanted = dict.fromkeys([other for other, _ in advice.most_common() if other != index] + others)
    fresh = [other for other in wanted if other not in seen]
    return (fresh + others * size)[:size]
