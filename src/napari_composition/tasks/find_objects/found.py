"""One image's objects, and how they are chosen among its candidates."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...images.sparse_labels import SparseLabels
from .engine import affinities, objects
from .engine.affinities import Likes
from .engine.examples import Marked
from .engine.sizing import Sizing
from .engine.soup import CandidateSoup, Pool
from .table import Table


@dataclass(frozen=True)
class FoundObjects:
    """Row `i` of the arrays and of the `table` is for label `i + 1`."""

    labels: Any  # an array, or `SparseLabels`
    chances: NDArray[np.float32]
    traits: NDArray[np.float32]
    dropped: Table = field(default_factory=dict)  # the rows that the conditions removed
    table: Table = field(default_factory=dict)  # if they were measured as they were found

    def rows(self, rows: NDArray) -> Self:
        """Only these, numbered from 1 in this order."""
        if isinstance(self.labels, SparseLabels):
            labels = self.labels.rows(rows).renumbered()
        else:
            numbers = np.zeros(len(self.chances) + 1, np.int32)
            numbers[rows + 1] = np.arange(1, len(rows) + 1)
            labels = numbers[self.labels]
        table = {name: column[rows] for name, column in self.table.items()}
        table |= {"label": np.arange(1, len(rows) + 1)} if table else {}
        return replace(
            self, labels=labels, chances=self.chances[rows], traits=self.traits[rows], table=table
        )


def chosen_objects(
    values: NDArray,
    sought: Sizing,
    soup: CandidateSoup,
    pool: Pool,
    marked: Marked,
    outlines: NDArray | None,
    likes: Likes,
) -> FoundObjects:
    """`values` has the chosen channels, and `outlines` the examples, at the labels' size."""
    chosen = objects.select(soup, pool, likes, marked)
    labels = objects.draw_objects(values, sought, soup, chosen, likes, outlines)
    # Outlined examples come last. They are certain, and were not compared with anything.
    count = max(labels.max() - len(chosen), 0)
    chances = np.pad(chosen.chances, (0, count), constant_values=1)
    traits = np.pad(
        affinities.traits(chosen) / likes.scale, ((0, count), (0, 0)), constant_values=np.nan
    )
    present = np.flatnonzero(np.bincount(labels.ravel())[1:])
    return FoundObjects(labels, chances, traits).rows(present)
