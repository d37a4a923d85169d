"""What `cluster` returns."""

import shutil
from functools import cached_property
from pathlib import Path
from typing import ClassVar, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...common.errors import InputError
from ...common.lazy import Lazy
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...execution.memory import listed
from ...formats.files import write_image
from ...formats.names import file_stems
from ...runs.result import Result
from ...segmentation.result import Segmentation
from .cuts import Clustering
from .learnt import embeddings_as_arrays, members_as_arrays
from .settings import ClusterSettings
from .stages import CLUSTERS, MASKS, RARITY, SIGNATURES


class Partition(Result):
    """What the results for images and for videos have in common."""

    @property
    def labels(self) -> NDArray[np.intp]:
        return self.values[CLUSTERS].labels

    @property
    def links(self) -> sparse.csr_array:
        """The symmetric affinities between each one and its best partners, from 0 to 1."""
        return self.values[CLUSTERS].links

    @cached_property
    def affinity(self) -> NDArray[np.float32]:
        """`links` as a plain square array."""
        return self.links.astype(np.float32).toarray()

    def table(self) -> dict[str, NDArray]:
        """Each one's cluster, and the share of its affinity that stays within that."""
        names, belonging = np.array(self.names, object), self.values[CLUSTERS].belonging.round(3)
        return {self.noun: names, "cluster": self.labels, "belonging": belonging}


class Clustered(Partition, Segmentation):
    """Clusters are numbered from 0, the largest first. An applied run keeps its numbers."""

    settings: ClusterSettings
    listed_as: ClassVar = {"masks": "mask"}

    @cached_property
    def masks(self) -> list[NDArray[np.bool_]] | None:
        """With the setting `masks.cosegment`: what each image shares with its cluster."""
        masks = Lazy(self.mask, len(self.images))
        return None if self.values[MASKS] is None else listed(masks, self.images, 1, "mask")

    def mask(self, index: int) -> NDArray[np.bool_]:
        """One of `masks`, without the memory that all of them take."""
        if self.values[MASKS] is None:
            raise InputError("There are no masks. Turn the setting masks.cosegment on.")
        return self._picture("mask", index) > 0

    def _sureness(self) -> NDArray:
        """A mask is doubtful if Co-segment says so, or if its image may belong elsewhere."""
        belonging, found = self.values[CLUSTERS].belonging, self.values[MASKS]
        return found.confidences * (1 + belonging) / 2 if found else belonging

    def _learn(self) -> dict[str, NDArray]:
        values, signed = self.values, self.values[SIGNATURES]
        clustering = cast(Clustering, values[CLUSTERS])
        return {
            "words": values[RARITY].words,
            **embeddings_as_arrays(signed.embeddings),
            **members_as_arrays(clustering, signed, values[COPIES], values[DESCRIPTORS]),
            **(found.learnt if (found := values[MASKS]) else {}),
        }

    def _folder(self, index: int) -> str:
        return f"cluster_{self.labels[index]}"

    def _write_sorted_copies(self, folder: Path) -> None:
        stems = file_stems(self.images) if self.settings.export.sorted_copies else []
        for index, (item, stem) in enumerate(zip(self.images, stems, strict=False)):
            (own := folder / self._folder(index)).mkdir(exist_ok=True)
            if item.path and not item.rate:
                shutil.copy2(item.path, own / f"{stem}{item.path.suffix}")
            else:
                write_image(own / f"{stem}.tif", item.read(), item)
