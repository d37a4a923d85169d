"""The stages of finding irregularities, and their layers."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...compose.stages import puzzle_view
from ...descriptors import stages as shared
from ...descriptors.settings import WorkingCopies
from ...execution.job import Job
from ...images.item import Collection
from ...images.pixels import resize
from ...pipeline.inputs import IMAGES
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, MASK_COLOURS, Planes, View
from . import compose, cues, maps
from .settings import REFERENCES, Flagging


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


def _copy(
    job: Job, settings: WorkingCopies, images: Collection, references: Collection
) -> shared.Copies:
    return shared.COPIES.run(job, settings, images + references)


def _show_descriptors(values: Values) -> list[View]:
    return [shared.pyramids_view(values[DESCRIPTORS][0].pyramids)]


def _show_puzzle(values: Values) -> list[View]:
    return [puzzle_view(partial(values[REGIONS][0].composer.puzzle, copies=values[COPIES]))]


def _show_maps(values: Values) -> list[View]:
    style = {**HEAT, "contrast_limits": (0, 3)}
    tip = "Bright where composing is hard. The worst place of a regular image scores about 1."
    return [Planes("irregularity", "image", values[IRREGULARITY].__getitem__, style, tip=tip)]


def _show_masks(values: Values) -> list[View]:
    style = {"colormap": MASK_COLOURS, "opacity": 0.4}
    tip = "Where the irregularity is over the threshold. You can paint on it."
    return [Planes("masks", "labels", values[MASKS].mask, style, True, tip=tip, role="mask")]


COPIES = replace(shared.COPIES, run=_copy, needs=(IMAGES, REFERENCES), cost=0.2)
DESCRIPTORS = Stage(
    "descriptors",
    shared.DESCRIPTORS.title,
    cues.describe,
    (IMAGES, REFERENCES, COPIES),
    _show_descriptors,
    0.3,
    seeded=False,
)
REGIONS = Stage(
    "regions", "Composition", compose.compose, (IMAGES, COPIES, DESCRIPTORS), _show_puzzle
)
IRREGULARITY = Stage("irregularity", "Irregularity", maps.calibrate, (REGIONS,), _show_maps, 0.05)
MASKS = Stage("masks", "Masks", Flags.of, (IMAGES, IRREGULARITY), _show_masks, 0.01)
