"""What `segment_at` returns."""

import numpy as np
from numpy.typing import NDArray

from ...formats.tables import Columns
from ...images.corrections import Click
from ...images.pixels import resize
from ...pipeline.contact_sheet import outlined
from ...segmentation.objects import measure
from ...segmentation.proposals.embeddings import Embeddings
from ...segmentation.result import Segmentation
from .inputs import FURTHER, IMAGE, INDEX, POINT
from .outline import all_clicks
from .stages import COPIES, LIKELIHOOD, PROPOSALS, alternatives_of


class Segment(Segmentation):
    """The segment at a point, at the size of the point's image."""

    @property
    def mask(self) -> NDArray[np.bool_]:
        return self._picture("mask", self.values[INDEX]) > 0

    @property
    def likelihood(self) -> NDArray[np.float32]:
        """From 0 to 1, before the graph cut."""
        shape = self.values[IMAGE].shape
        return resize(self.values[LIKELIHOOD].steps[-1].likelihood(shape), shape).clip(0, 1)

    def alternatives(self) -> dict[int, NDArray[np.bool_]]:
        """Nested masks round the point, the smallest first, by their `likelihood.alternative`."""
        return alternatives_of(self.values)

    def _clicks(self, index: int) -> tuple[Click, ...]:
        given = all_clicks(self.values[POINT], self.values[FURTHER])
        return (*(given if index == self.values[INDEX] else ()), *super()._clicks(index))

    def _click_likelihood(self, index: int) -> None:
        """Its likelihood says no more than its mask."""

    def _embedding(self, index: int) -> tuple[Embeddings, int] | None:
        embeddings = self.values[PROPOSALS]
        return (embeddings, 0) if embeddings and index == self.values[INDEX] else None

    def _mask_of(self, index: int) -> NDArray[np.bool_] | None:
        has_mask = index == self.values[INDEX] or self.corrections[index]
        return self._picture("mask", index) > 0 if has_mask else None

    def _overview(self) -> NDArray[np.uint8]:
        return outlined(self.values[COPIES].small, self.mask)

    def _measurements(self) -> Columns:
        item, (row, column) = self.values[IMAGE], self.values[POINT]
        pixels, place = item.read(), item.placement
        colours = item.without_alpha(pixels)
        labels = self._picture("labels", self.values[INDEX])
        table = measure(labels, colours, place.scale, place.translate)
        about = {
            "image": item.name,
            "unit": place.stated_unit,
            "point_row": row,
            "point_column": column,
        }
        rows = {name: np.full(len(table["label"]), value, object) for name, value in about.items()}
        return rows | table
