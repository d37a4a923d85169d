"""What `detect` returns."""

from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.memory import listed
from ...formats.files import write_image
from ...formats.tables import write_table
from ...images.pixels import resize
from ...runs.result import Result
from ...runs.saving import file_stems
from .boxes import as_likelihood
from .stages import overview


class Detections(Result):
    """The boxes in all images together, best first."""

    layer_files: ClassVar = {"likelihood": "maps"}

    @property
    def boxes(self) -> NDArray[np.float64]:
        """(n, 4): top, left, bottom and right, as in `image[top:bottom, left:right]`."""
        return np.concatenate([one.boxes for one in self.values["boxes"]])[self._order]

    @property
    def scores(self) -> NDArray[np.float32]:
        """From 0 to 1."""
        return np.concatenate([one.scores for one in self.values["boxes"]])[self._order]

    @property
    def indices(self) -> NDArray[np.intp]:
        """The image that each box lies in."""
        counts = [len(one.scores) for one in self.values["boxes"]]
        return np.repeat(np.arange(len(counts)), counts)[self._order]

    @cached_property
    def maps(self) -> list[NDArray[np.float32]]:
        """For each image, from 0 to 1: the best score of a box that is centred on each pixel."""
        return listed(Lazy(self.map_of, len(self.images)), self.images, 4, "map_of")

    @property
    def map(self) -> NDArray[np.float32]:
        """That of the image with the best box."""
        return self.map_of(self.indices[0])

    def table(self) -> dict[str, NDArray]:
        """A row for each box, in pixels, as columns that `pandas.DataFrame` takes."""
        sides = dict(zip(("top", "left", "bottom", "right"), self.boxes.round(1).T, strict=True))
        names = np.array(self.names, object)[self.indices]
        return {"image": names, "score": self.scores.astype(float).round(3), **sides}

    def write(self, folder: Path) -> None:
        stems = file_stems(self.images)
        Job().map(
            lambda i: write_image(
                folder / "maps" / f"{stems[i]}.tif", self.map_of(i), self.images[i]
            ),
            len(stems),
        )
        write_table(folder / "boxes.csv", self.table())
        counts = np.bincount(self.indices, minlength=len(stems))
        write_table(folder / "images.csv", {"image": self.names, "boxes": counts})
        write_image(folder / "template.png", self.values["template"].picture())
        write_image(folder / "overview.png", overview(self.values))

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        scores = np.concatenate([one.scores for one in self.values["boxes"]])
        return np.argsort(-scores, kind="stable")

    def map_of(self, index: int) -> NDArray[np.float32]:
        """One of `maps`, without the memory that all of them take."""
        return resize(as_likelihood(self.values["likelihood"][index].map), self.images[index].shape)
