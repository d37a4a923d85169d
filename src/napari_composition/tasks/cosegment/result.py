"""What `cosegment` returns."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...common.lazy import Lazy
from ...compose.explanation import SharedRegion
from ...compose.stages import composition_of
from ...descriptors.stages import COPIES
from ...execution.empty_planes import advice_for
from ...execution.job import Job
from ...execution.memory import at_once, listed
from ...formats.names import file_stems
from ...formats.tables import Columns, joined, naming
from ...images.hints import labels_of
from ...images.pixels import resize
from ...pipeline.inputs import HINTS
from ...segmentation.objects import measure
from ...segmentation.proposals.embeddings import Embeddings
from ...segmentation.result import Segmentation
from .applying import with_exemplars
from .confidence import confidences, most_confidence, supported
from .settings import CosegmentSettings
from .stages import CANDIDATES, CONSENSUS, EMPTY, FIELD, PROPOSALS, overview

Pair = tuple[float, float]
Value = TypeVar("Value")
_MEASURING_BYTES = 24  # a pixel
_DOUBT = "is doubtful: it may lack the shared object. Check its mask."
_ABSENCE = "lacks the shared object, so its mask is empty."


class Cosegmentation(Segmentation):
    """The shared object in each image. Lists have one entry an image, at that image's size."""

    settings: CosegmentSettings
    listed_as: ClassVar = {"masks": "mask", "instances": "labels"}

    @cached_property
    def masks(self) -> list[NDArray[np.bool_]]:
        return listed(self._masks, self.images, 1, "mask")

    @cached_property
    def likelihoods(self) -> list[NDArray[np.float32]]:
        """From 0 to 1, after consensus and before the graph cut."""
        return listed(Lazy(self.likelihood, len(self.images)), self.images, 4, "likelihood")

    @cached_property
    def instances(self) -> list[NDArray[np.int32]]:
        """The masks' separate objects, numbered from 1 in each image."""
        return listed(Lazy(self.objects, len(self.images)), self.images, 4, "objects")

    def mask(self, index: int) -> NDArray[np.bool_]:
        """One of `masks`, without the memory that all of them take."""
        return self._picture("mask", index) > 0

    def likelihood(self, index: int) -> NDArray[np.float32]:
        """One of `likelihoods`."""
        if field := self.values[FIELD]:
            return field.likelihood(index)
        log_odds = self.values[CONSENSUS].picture(index, self.values[COPIES][index])
        picture = resize(expit(log_odds), self.images[index].shape)
        return picture.clip(0, 1, out=picture)

    def objects(self, index: int) -> NDArray[np.int32]:
        """One of `instances`."""
        return self._picture("labels", index)

    @cached_property
    def confidences(self) -> NDArray[np.float64]:
        """From 0 to 1. Review the images with the lowest first."""
        masks = self._masks
        if field := self.values[FIELD]:
            return np.array(self._each(lambda at: field.confidence(at, masks[at])))
        learnt = self.values[CONSENSUS].guess.learnt
        limit = learnt.most_confidence if learnt else most_confidence(self.values[COPIES])
        if candidates := self.values[CANDIDATES]:
            return np.minimum(supported(self.values[CONSENSUS], candidates, masks), limit)
        return np.minimum(confidences(self.values[CONSENSUS], masks), limit)

    @property
    def doubtful(self) -> NDArray[np.bool_]:
        """Which images may lack the shared object. They keep their masks, so look at those."""
        consensus = self.values[CONSENSUS]
        return (consensus.doubtful if consensus else False) & ~self.accepted

    @property
    def notes(self) -> list[str]:
        consensus = self.values[CONSENSUS]
        absent = (consensus.absent if consensus else False) & np.array(
            [not at for at in self.corrections]
        )
        empty = self.values[EMPTY]
        texts = np.select([empty, self.doubtful, absent], ["", _DOUBT, _ABSENCE], "").tolist()
        notes = [text and f"{name} {text}" for name, text in zip(self.names, texts, strict=True)]
        notes[0] = f"{advice_for(self.images, empty)} {notes[0]}".strip()  # for the whole stack
        return notes

    @property
    def _masks(self) -> Sequence[NDArray[np.bool_]]:
        return Lazy(self.mask, len(self.images))

    @property
    def _objects_may_touch(self) -> bool:
        split = self.settings.objects.split
        return split == "yes" or (split == "auto" and self.values[FIELD] is not None)

    def _embedding(self, index: int) -> tuple[Embeddings, int] | None:
        embeddings = self.values[PROPOSALS]
        return (embeddings, index) if embeddings else None

    def _sureness(self) -> NDArray:
        return self.confidences - self.doubtful

    @property
    def hints(self) -> list[NDArray[np.uint8] | None]:
        return labels_of(self.values[HINTS])

    def measurements(
        self, scale: Pair | None = None, translate: Pair | None = None
    ) -> dict[str, NDArray]:
        """A row for each object, as columns that `pandas.DataFrame` takes.

        Lengths are in the units of the image's layer, or else in pixels. `scale` and `translate`,
        as (row, column), replace those of all images.
        """
        return joined(self._each(lambda at: self._measure(at, self.objects(at), scale, translate)))

    def explain(self, index: int, point: Pair, most: int = 6) -> list[SharedRegion]:
        """The best shared regions over a (row, column) of one image, best first.

        After `apply`, the partners are images of the earlier run, numbered on from the last here.
        """
        item = self.images[index]
        row, column = np.add(item.pixel_at(point), 0.5) / item.shape
        return composition_of(with_exemplars(self.values)).regions_at(index, (row, column), most)

    def puzzle(self, index: int) -> NDArray[np.uint8]:
        """One image rebuilt from pieces of the others, in RGB."""
        return resize(
            composition_of(with_exemplars(self.values)).puzzle(index), self.images[index].shape
        )

    def _overview(self) -> NDArray[np.uint8]:
        return overview(self.values)

    def _summary(self) -> Columns:
        return {
            **naming(self.images),
            "mask": [f"masks/{stem}.png" for stem in file_stems(self.images)],
            "confidence": self.confidences.round(3),
            "doubtful": self.doubtful,
            "accepted": self.accepted,
        }

    def _each(self, work: Callable[[int], Value]) -> list[Value]:
        return Job().map(work, len(self.images), at_once=at_once(self.images, _MEASURING_BYTES))

    def _measure(
        self, index: int, labels: NDArray, scale: Pair | None = None, translate: Pair | None = None
    ) -> dict[str, NDArray]:
        item, place = self.images[index], self.images[index].placement
        colours = item.without_alpha(item.read())
        table = measure(labels, colours, scale or place.scale, translate or place.translate)
        about = {"image": item.name, **dict(item.about), "unit": "" if scale else place.stated_unit}
        count = len(table["label"])
        table["doubtful"] = np.full(count, self.doubtful[index])
        return {key: np.full(count, at, object) for key, at in about.items()} | table
