"""The stages of finding irregularities, and their layers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...descriptors import stages as shared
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


def _show_descriptors(values: Values) -> Sequence[View]:
    return shared.DESCRIPTORS.show(values | {DESCRIPTORS: values[DESCRIPTORS][0].pyramids})


def _show_puzzle(values: Values) -> list[View]:
    composer, copies = values[REGIONS][0].composer, values[COPIES]
    return [Planes("puzzle", "image", lambda i: composer.puzzle(i, copies), {"rgb": True})]


def _show_maps(values: Values) -> list[View]:
    style = {**HEAT, "contrast_limits": (0, 3)}
    return [Planes("irregularity", "image", values[IRREGULARITY].__getitem__, style)]


def _show_masks(values: Values) -> list[View]:
    style = {"colormap": MASK_COLOURS, "opacity": 0.4}
    return [Planes("masks", "labels", values[MASKS].mask, style, visible=True)]


COPIES = Stage(
    "copies",
    shared.COPIES.title,
    lambda job, settings, images, others: shared.COPIES.run(job, settings, images + others),
    (IMAGES, REFERENCES),
    lambda _: [],
    0.2,
    seeded=False,
)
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
    "regions",
    "Composition",
    compose.compose,
    (IMAGES, COPIES, DESCRIPTORS),
    _show_puzzle,
)
IRREGULARITY = Stage("irregularity", "Irregularity", maps.calibrate, (REGIONS,), _show_maps, 0.05)
MASKS = Stage("masks", "Masks", Flags.of, (IMAGES, IRREGULARITY), _show_masks, 0.01)
