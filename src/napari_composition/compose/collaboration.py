"""Searches a whole collection at a fixed cost per image: images advise each other where to look."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ..core.job import Job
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
    pyramids: list[Pyramid],
    rarity: list[NDArray],
    leads: NDArray | None = None,
) -> list[list[Visit]]:
    """Each image's visits: first to random partners, then to its partners' partners.

    `leads` names partners for each image to try before random ones. The aim is then to compare
    partners, so all searches start from one level.
    """
    count = len(pyramids)
    advised = round(settings.partners * settings.advice / _ADVISED_ROUNDS)
    visits: list[list[Visit]] = [[] for _ in pyramids]
    bonds: list[dict[int, float]] = [{} for _ in pyramids]

    def search_round(number: int, size: int) -> None:
        friends = [sorted(bond, key=bond.__getitem__)[-_ADVISERS:] for bond in bonds]

        def work(index: int) -> list[tuple[Visit, float]]:
            rng, pyramid = job.rng(number, index), pyramids[index]
            levels = query_levels(pyramid) if leads is None else [min(1, len(pyramid.shapes) - 1)]
            past = [(done.partner, done.level) for done in visits[index]]
            advice = Counter(other for friend in friends[index] for other in friends[friend])
            if leads is not None and not number:
                advice = Counter(leads[index].tolist())
            found = []
            for partner in _choose(index, count, size, advice, {p for p, _ in past}, rng):
                # Levels take turns, and a partner that is seen again is seen from a new level.
                turn = len(past) % len(levels)
                level = min(
                    (*levels[turn:], *levels[:turn]), key=lambda at: past.count((partner, at))
                )
                past.append((partner, level))
                new = visit(
                    pyramids, index, level, partner, rng,
                    samples=settings.samples, mirror=settings.mirror,
                )  # fmt: skip
                chance = pyramid.on_grid(rarity[index], level).ravel()
                gains = surprise(chance) - surprise(new.field.errors)
                found.append((new, float(np.maximum(gains, 0).mean())))
            return found

        for index, found in enumerate(job.map(work, count, share=size / settings.partners)):
            for new, strength in found:
                visits[index].append(new)
                for a, b in ((index, new.partner), (new.partner, index)):
                    bonds[a][b] = max(bonds[a].get(b, 0.0), strength)

    for number, size in enumerate(
        [settings.partners - advised * _ADVISED_ROUNDS] + [advised] * _ADVISED_ROUNDS
    ):
        search_round(number, size)
    return visits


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
