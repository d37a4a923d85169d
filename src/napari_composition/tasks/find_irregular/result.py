"""What `find_irregular` returns."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.memory import READING_BYTES, at_once, listed
from ...formats.files import write_image
from ...formats.intake import Collection
from ...formats.tables import write_table
from ...images.masks import write_mask
from ...images.pixels import resize
from ...pipeline.contact_sheet import contact_sheet, outlined
from ...runs.result import Result
from ...runs.saving import file_stems
from .settings import Flagging


@dataclass(frozen=True)
class Flags:
    """Each image's map and mask at its own size. They are computed when asked for."""

    threshold: float
    images: Collection
    grids: list[NDArray[np.float32]]

    @classmethod
    def of(cls, job: Job, settings: Flagging, images: Collection, grids: list[NDArray]) -> "Flags":
        return cls(settings.threshold, images, grids)

    def map(self, index: int) -> NDArray[np.float32]:
        return resize(self.grids[index], self.images[index].shape)

    def mask(self, index: int) -> NDArray[np.bool_]:
        return self.map(index) > self.threshold


class Irregularities(Result):
    """Lists have one entry an image, at that image's size."""

    layer_files: ClassVar = {"masks": "masks", "irregularity": "maps"}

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
        return np.array([grid.max() for grid in self.values["irregularity"]], float)

    def table(self) -> dict[str, NDArray]:
        """A row for each image, as columns that `pandas.DataFrame` takes."""
        areas = Job().map(lambda index: np.count_nonzero(self.mask(index)), len(self.images))
        names = np.array(self.names, object)
        return {"image": names, "score": self.scores.round(3), "flagged_pixels": np.array(areas)}

    def write(self, folder: Path) -> None:
        stems, copies = file_stems(self.images), self.values["copies"]

        def work(index: int) -> None:
            item, stem = self.images[index], stems[index]
            write_mask(folder, stem, self.mask(index), item)
            write_image(folder / "maps" / f"{stem}.tif", self.map_of(index), item)

        Job().map(work, len(stems), at_once=at_once(self.images, READING_BYTES))
        write_table(folder / "images.csv", self.table())
        sheet = contact_sheet(
            lambda index: outlined(copies[index], self.mask(index)),
            [item.shape for item in self.images],
            [f"{score:.2f} {name}" for score, name in zip(self.scores, self.names, strict=True)],
        )
        write_image(folder / "overview.png", sheet)

    @property
    def inputs(self) -> dict[str, Any]:
        return {name: value for name, value in super().inputs.items() if name != "painted"}

    def map_of(self, index: int) -> NDArray[np.float32]:
        """One of `maps`, without the memory that all of them take."""
        return self.values["masks"].map(index)

    def mask(self, index: int) -> NDArray[np.bool_]:
        """One of `masks`."""
        painted = self.values.get("painted")
        return painted[index] if painted else self.values["masks"].mask(index)
