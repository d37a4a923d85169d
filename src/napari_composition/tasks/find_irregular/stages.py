"""The stages of finding irregularities, and their layers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import chained
from ...compose.stages import puzzle_view
from ...descriptors import stages as shared
from ...descriptors.settings import WorkingCopies
from ...execution.job import Job
from ...images.item import Collection
from ...images.pixels import resize
from ...pipeline.corrections import ACCEPTED
from ...pipeline.inputs import IMAGES
from ...pipeline.model import MODEL, Model
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, MASK_COLOURS, Planes, View
from . import compose, cues, maps
from .learnt import references_in
from .roster import approve
from .settings import REFERENCES, Flagging
from .threshold import margin_for, threshold_for

_NEAR_PEAK = 0.95


@dataclass(frozen=True)
class Flags:
    """Each image's map and mask at its own size. They are computed when asked for."""

    threshold: float
    images: Collection
    grids: list[NDArray[np.float32]]

    @classmethod
    def of(cls, job: Job, settings: Flagging, images: Collection, found: maps.Irregularity) -> Self:
        own = threshold_for(settings.false_alarms, found.regular) * margin_for(len(found.regular))
        return cls(settings.threshold or own, images, found.grids)

    def map(self, index: int) -> NDArray[np.float32]:
        return resize(self.grids[index], self.images[index].shape)

    def mask(self, index: int) -> NDArray[np.bool_]:
        """Never empty if the score is over the threshold, though resizing lowers the peak."""
        picture = self.map(index)
        if picture.max() <= self.threshold < self.grids[index].max():
            return picture >= _NEAR_PEAK * picture.max()
        return picture > self.threshold


def _copy(
    job: Job,
    settings: WorkingCopies,
    images: Collection,
    references: Collection,
    model: Model | None,
) -> shared.Copies:
    return shared.COPIES.run(job, settings, images if model else images + references)


def _show_descriptors(values: Values) -> list[View]:
    return [shared.pyramids_view(values[DESCRIPTORS][0].pyramids)]


def _show_puzzle(values: Values) -> list[View]:
    copies = chained(values[COPIES], [each.copy for each in references_in(values[MODEL])])
    return [puzzle_view(lambda index: values[REGIONS][0].composer.puzzle(index, copies))]


def _show_maps(values: Values) -> list[View]:
    style = {**HEAT, "contrast_limits": (0, 3)}
    tip = "Bright where composing is hard. The worst place of a regular image scores about 1."
    return [Planes("irregularity", "image", values[IRREGULARITY].grids.__getitem__, style, tip=tip)]


def _show_masks(values: Values) -> list[View]:
    style = {"colormap": MASK_COLOURS, "opacity": 0.4}
    tip = "Where the irregularity is over the threshold. You can paint on it."
    return [Planes("masks", "labels", values[MASKS].mask, style, True, tip=tip, role="mask")]


COPIES = replace(shared.COPIES, run=_copy, needs=(IMAGES, REFERENCES, MODEL), cost=0.2)
DESCRIPTORS = Stage(
    "descriptors",
    shared.DESCRIPTORS.title,
    cues.describe,
    (IMAGES, REFERENCES, COPIES, MODEL),
    _show_descriptors,
    0.3,
    seeded=False,
)
APPROVED = Stage(
    "approved", "Good images", approve, (ACCEPTED, MODEL), lambda _: [], 0.01,
    seeded=False, is_key=True,
)  # fmt: skip
REGIONS = Stage(
    "regions",
    "Composition",
    compose.compose,
    (IMAGES, COPIES, DESCRIPTORS, APPROVED, MODEL),
    _show_puzzle,
)
IRREGULARITY = Stage("irregularity", "Irregularity", maps.calibrate, (REGIONS,), _show_maps, 0.05)
MASKS = Stage("masks", "Masks", Flags.of, (IMAGES, IRREGULARITY), _show_masks, 0.01)
