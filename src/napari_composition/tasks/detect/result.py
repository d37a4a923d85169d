"""What `detect` returns."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Lazy
from ...execution.empty_planes import advice_for
from ...execution.memory import listed
from ...formats.tables import Columns, naming
from ...images.pixels import resize
from ...runs.result import Result
from .boxes import as_likelihood
from .settings import DetectSettings
from .stages import BOXES, CANDIDATES, LIKELIHOOD
from .turning import enclosing


class Detections(Result):
    """The boxes in all images together, best first."""

    settings: DetectSettings

    @property
    def boxes(self) -> NDArray[np.float64]:
        """(n, 4): top, left, bottom and right, as in `image[top:bottom, left:right]`.

        With `rotation`, each is the upright box round the turned one, within its image.
        """
        shapes = np.array([item.shape for item in self.images])[self.indices]
        return enclosing(self.corners).clip(0, np.tile(shapes, 2))

    @property
    def angles(self) -> NDArray[np.float64]:
        """From -180 to 180 degrees: how far the template is turned anticlockwise in each box."""
        return np.concatenate([one.angles for one in self.values[BOXES]])[self._order]

    @property
    def corners(self) -> NDArray[np.float64]:
        """(n, 4, 2): the (row, column) of the template's top left corner, and on clockwise."""
        return np.concatenate([one.corners for one in self.values[BOXES]])[self._order]

    @property
    def scores(self) -> NDArray[np.float32]:
        """From 0 to 1."""
        return np.concatenate([one.scores for one in self.values[BOXES]])[self._order]

    @property
    def indices(self) -> NDArray[np.intp]:
        """The image that each box lies in."""
        counts = [len(one.scores) for one in self.values[BOXES]]
        return np.repeat(np.arange(len(counts)), counts)[self._order]

    @cached_property
    def maps(self) -> list[NDArray[np.float32]]:
        """For each image, from 0 to 1: the best score of a box that is centred on each pixel."""
        return listed(Lazy(self.map_of, len(self.images)), self.images, 4, "map_of")

    @property
    def map(self) -> NDArray[np.float32]:
        """That of the image with the best box."""
        return self.map_of(self.indices[0])

    @property
    def notes(self) -> list[str]:
        """One note, on the first image, speaks for a whole stack."""
        empty = [not len(one.scores) for one in self.values[CANDIDATES]]
        return [advice_for(self.images, empty)] + [""] * (len(empty) - 1)

    def table(self) -> dict[str, NDArray]:
        """A row for each box, in pixels, as columns that `pandas.DataFrame` takes."""
        sides = dict(zip(("top", "left", "bottom", "right"), self.boxes.round(1).T, strict=True))
        names = {title: own[self.indices] for title, own in naming(self.images).items()}
        table = {**names, "score": self.scores.astype(float).round(3), **sides}
        if self.settings.likelihood.rotation:
            titles = [f"{axis} {corner}" for corner in range(1, 5) for axis in ("row", "column")]
            table["angle"] = self.angles.round(1)
            table |= dict(zip(titles, self.corners.reshape(-1, 8).round(1).T, strict=True))
        return table

    def _counts(self) -> Columns:
        return {
            **naming(self.images),
            "boxes": np.bincount(self.indices, minlength=len(self.images)),
        }

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        scores = np.concatenate([one.scores for one in self.values[BOXES]])
        return np.argsort(-scores, kind="stable")

    def map_of(self, index: int) -> NDArray[np.float32]:
        """One of `maps`, without the memory that all of them take."""
        return resize(as_likelihood(self.values[LIKELIHOOD][index].map), self.images[index].shape)
