"""Searches a whole collection at a fixed cost per image: images advise each other where to look."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..core.job import Job
from ..core.lazy import Lazy, Only
from ..core.spool import Spool
from ..descriptors.pyramid import Pyramid
from .affinity import surprise
from .regions import Visit, visit
from .settings import Regions

_ADVISERS = 4
_ADVISED_ROUNDS = 2


def query_levels(pyramid: Pyramid) -> range:
    """Searching from every other level, into all levels, covers every ratio of sizes."""
    return range(0, len(pyramid.shapes), 2)


def collaborate(
    job: Job,
    settings: Regions,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    leads: NDArray | None = None,
) -> Sequence[list[Visit]]:
    """Each image's visits: first to random partners, then to its partners' partners.

    `leads` names partners for each image to try before random ones. The aim is then to compare
    partners, so all searches start from one level.
    """
    count = len(pyramids)
    advised = round(settings.partners * settings.advice / _ADVISED_ROUNDS)
    past: list[list[tuple[int, int]]] = [[] for _ in range(count)]  # partners and levels
    bonds: list[dict[int, float]] = [{} for _ in range(count)]

    def search_round(number: int, size: int) -> Spool[list[Visit]]:
        friends = [sorted(bond, key=bond.__getitem__)[-_ADVISERS:] for bond in bonds]

        def errand(index: int) -> _Errand:
            rng, seen = job.rng(number, index), {partner for partner, _ in past[index]}
            advice = Counter(other for friend in friends[index] for other in friends[friend])
            if leads is not None and not number:
                advice = Counter(leads[index].tolist())
            partners = _choose(index, count, size, advice, seen, rng)
            needed = Only(pyramids, [index, *partners])
            return _Errand(index, partners, past[index], needed, rarity[index], rng)

        visits: Spool[list[Visit]] = Spool(count)
        strengths = {}
        work, share = partial(_search, settings, leads is not None), size / settings.partners
        for index, (found, strength) in job.each(work, Lazy(errand, count), share=share):
            visits.store(index, found)
            past[index] += [(new.partner, new.level) for new in found]
            strengths[index] = list(zip([new.partner for new in found], strength, strict=True))
        for index in range(count):  # in this order, whichever finished first
            for partner, bond in strengths[index]:
                for a, b in ((index, partner), (partner, index)):
                    bonds[a][b] = max(bonds[a].get(b, 0.0), bond)
        return visits

    sizes = [settings.partners - advised * _ADVISED_ROUNDS] + [advised] * _ADVISED_ROUNDS
    rounds = [search_round(number, size) for number, size in enumerate(sizes) if size]
    return Lazy(lambda index: [one for visits in rounds for one in visits[index]], count)


@dataclass(frozen=True)
class _Errand:
    """The searches of one image in one round, with all that they need."""

    index: int
    partners: list[int]
    past: list[tuple[int, int]]
    pyramids: Sequence[Pyramid]
    rarity: NDArray
    rng: np.random.Generator


def _search(settings: Regions, one_level: bool, errand: _Errand) -> tuple[list[Visit], list[float]]:
    """The visits, and how strongly each binds the two images."""
    index, past, pyramid = errand.index, list(errand.past), errand.pyramids[errand.index]
    levels = [min(1, len(pyramid.shapes) - 1)] if one_level else query_levels(pyramid)
    chance = {level: surprise(pyramid.on_grid(errand.rarity, level).ravel()) for level in levels}
    visits, strengths = [], []
    for partner in errand.partners:
        # Levels take turns, and a partner that is seen again is seen from a new level.
        turn = len(past) % len(levels)
        level = min((*levels[turn:], *levels[:turn]), key=lambda at: past.count((partner, at)))
        past.append((partner, level))
        pair = {partner: errand.pyramids[partner], index: pyramid}
        new = visit(
            pair, index, level, partner, errand.rng,
            samples=settings.samples, mirror=settings.mirror,
        )  # fmt: skip
        visits.append(new)
        strengths.append(float(np.maximum(chance[level] - surprise(new.field.errors), 0).mean()))
    return visits, strengths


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
