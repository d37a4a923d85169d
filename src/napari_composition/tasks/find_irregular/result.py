"""What `find_irregular` returns."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.memory import listed
from ...pipeline.contact_sheet import contact_sheet, outlined
from ...segmentation.result import Segmentation
from .stages import COPIES, IRREGULARITY, MASKS


class Irregularities(Segmentation):
    """Lists have one entry an image, at that image's size."""

    @cached_property
    def maps(self) -> list[NDArray[np.float32]]:
        """0 is an ordinary place, and 1 about the worst place of a regular image."""
        return listed(Lazy(self.map_of, len(self.images)), self.images, 4, "map_of")

    @cached_property
    def masks(self) -> list[NDArray[np.bool_]]:
        return listed(Lazy(self.mask, len(self.images)), self.images, 1, "mask")

    @property
    def scores(self) -> NDArray[np.float64]:
        """The peak of each image's map."""
        return np.array([grid.max() for grid in self.values[IRREGULARITY]], float)

    def table(self) -> dict[str, NDArray]:
        """A row for each image, as columns that `pandas.DataFrame` takes."""
        areas = Job().map(lambda index: np.count_nonzero(self.mask(index)), len(self.images))
        names = np.array(self.names, object)
        return {"image": names, "score": self.scores.round(3), "flagged_pixels": np.array(areas)}

    def _overview(self) -> NDArray[np.uint8]:
        return contact_sheet(
            lambda index: outlined(self.values[COPIES][index], self.mask(index)),
            [item.shape for item in self.images],
            [f"{score:.2f} {name}" for score, name in zip(self.scores, self.names, strict=True)],
        )

    def map_of(self, index: int) -> NDArray[np.float32]:
        """One of `maps`, without the memory that all of them take."""
        return self.values[MASKS].map(index)

    def mask(self, index: int) -> NDArray[np.bool_]:
        """One of `masks`."""
        return self._picture("mask", index) > 0

    def _sureness(self) -> NDArray:
        return abs(self.scores - self.values[MASKS].threshold)
