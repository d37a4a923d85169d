"""Which images serve as references, and on whose word."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...execution.job import Job
from ...images.corrections import Corrections
from ...images.order import Order
from ...pipeline.model import Model
from .learnt import Reference, Standing


def approve(job: Job, _: None, accepted: Corrections, model: Model | None) -> tuple[int, ...]:
    """The images that were accepted as having no fault. An applied run learns nothing more."""
    known = () if model else accepted
    return tuple(at for at, own in enumerate(known) if own and not own.outlines().mask.any())


@dataclass(frozen=True)
class Roster:
    """The first `count` entries are the images, and the references follow."""

    count: int
    sources: list[int]  # each entry's place among the working copies, then a model's references
    digests: list[bytes]
    standings: list[Standing]  # of the references
    ranked: NDArray[np.intp]  # the references, in an order that follows from their pixels

    @classmethod
    def of(
        cls,
        count: int,
        order: Order,
        references: Sequence[int],
        approved: Sequence[int],
        known: Sequence[Reference],
    ) -> Self:
        digests = order.digests + [each.digest for each in known]
        if known:
            sources, standings = list(range(len(digests))), [each.standing for each in known]
            return cls(count, sources, digests, standings, np.arange(count, len(digests)))
        sources = [*range(count), *sorted(references)]
        vouched = {digests[index]: index for index in approved}
        doubted, given = set(digests[:count]) - vouched.keys(), set(digests[count:])
        added = [index for digest, index in vouched.items() if digest not in given]
        standings = [
            Standing.EXAMINED if digests[at] in doubted else Standing.GIVEN
            for at in sources[count:]
        ]
        standings += [Standing.APPROVED] * len(added)
        sources += added
        ranked = count + np.argsort(order.ranks[sources[count:]])
        return cls(count, sources, [digests[at] for at in sources], standings, ranked)

    @property
    def has_given(self) -> bool:
        """If not, the images may have nothing in common, so each sets its own standard."""
        return any(each != Standing.APPROVED for each in self.standings)
