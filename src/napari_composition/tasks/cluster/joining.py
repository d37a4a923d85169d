"""New images join the clusters of a finished run. Each is composed from its members alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...compose.regions import NearestNeighbourField, find_field
from ...descriptors.pyramid import Pyramid
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...images.order import Order
from .cuts import Sorting
from .graph import link_weights
from .learnt import Members
from .settings import WideSearch

_SEARCHED = 0.5  # of a first run's searches: the members are few, and chosen to differ
_LED = 0.6  # of those go to the nearest signatures. The others show what chance saves


@dataclass(frozen=True)
class Ties:
    """A row for each new image."""

    signatures: NDArray[np.float32]
    members: Members
    partners: NDArray[np.intp]  # the members that it is most like, the best first

    @classmethod
    def of(
        cls,
        members: Members,
        signatures: NDArray,
        fields: Sequence[list[NearestNeighbourField]],
        savings: NDArray,
    ) -> "Ties":
        def best(index: int) -> NDArray:
            met = np.array([field.partner for field in fields[index]])
            merits = members.signatures[met] @ signatures[index] + savings[index]
            return met[np.argsort(-merits, kind="stable")]

        return cls(signatures, members, np.array([best(at) for at in range(len(signatures))]))


@dataclass(frozen=True)
class Joined(Sorting):
    to_members: sparse.csr_array  # rows of length 1

    @cached_property
    def links(self) -> sparse.csr_array:
        """New images never meet, so two are linked as far as they have the same partners."""
        shared = self.to_members @ self.to_members.T
        return (shared - sparse.diags_array(shared.diagonal())).minimum(1).tocsr()


def search(
    job: Job,
    settings: WideSearch,
    order: Order,
    pyramids: Sequence[Pyramid],
    signatures: NDArray,
    members: Members,
) -> SpooledList[list[NearestNeighbourField]]:
    """The fields name their partners by their numbers among the members."""
    count = min(max(round(_SEARCHED * settings.partners), 3), len(members.labels))
    led = round(_LED * count)

    def work(index: int) -> list[NearestNeighbourField]:
        rng, own = job.rng(*order.digests[index][:8]), pyramids[index]
        ranked = np.argsort(-(members.signatures @ signatures[order.ranks[index]]), kind="stable")
        chosen = [*ranked[:led].tolist(), *rng.permutation(ranked[led:])[: count - led].tolist()]
        return [
            find_field(
                {-1: own, other: members.pyramids[other]}, -1, min(1, len(own.shapes) - 1), other,
                rng, samples=settings.samples, mirror=settings.mirror,
            )
            for other in chosen
        ]  # fmt: skip

    return SpooledList.of(job, work, len(pyramids))


def join(ties: Ties, order: Order) -> Joined:
    """By its links and the regression on signatures, as the run settled its own images."""
    members, count = ties.members, len(ties.partners)
    partners = ties.partners[:, : members.neighbours]
    weights = link_weights(partners.shape[1])
    shares = np.zeros((count, members.regression.shape[1]))
    np.add.at(shares, (np.arange(count)[:, None], members.labels[partners]), weights)
    shares /= weights.sum()
    labels = (shares + [row @ members.regression for row in ties.signatures]).argmax(1)
    belonging = shares[np.arange(count), labels]
    listing = np.lexsort((order.ranks, -belonging, labels))
    entries = np.tile(weights / np.linalg.norm(weights), count)
    places = np.arange(count).repeat(len(weights)), partners.ravel()
    to_members = sparse.csr_array((entries, places), (count, len(members.labels)))
    return Joined(labels, belonging, listing, to_members)
