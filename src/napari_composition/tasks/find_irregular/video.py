"""Irregular behaviour: space-time regions that no regular video holds."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...actions.clips import (
    CLIPS,
    DESCRIPTORS,
    VideoResult,
    at_full_size,
    check_lengths,
    over_frames,
)
from ...actions.framing import rescaled
from ...actions.settings import Tries
from ...common.lazy import Only
from ...compose.regions import find_field
from ...descriptors.pyramid import Pyramid
from ...descriptors.space_time import AVI_LENGTH, GAINS
from ...execution.job import Job
from ...formats.files import write_stack
from ...formats.tables import Columns
from ...pipeline.outputs import OtherFiles, TableFile
from ...pipeline.stages import Stage
from ...pipeline.task import Task
from ...pipeline.values import Values
from ...pipeline.views import HEAT, Planes, View
from .settings import EXAMINED, IrregularBehaviourSettings

_ZOOMS = (1, 0.75, 1.33)
_AROUND, _SPACING = 3, 3  # a region is 3 x 3 descriptors, this many cells apart
_SMOOTHING = (2, 1, 1)
_OWN_EXCLUSION = 0.25


class IrregularBehaviour(VideoResult):
    """`videos` holds those that were examined, then the references."""

    @cached_property
    def maps(self) -> list[NDArray[np.float32]]:
        """For each examined video, (T, H, W): how far the best region of a regular one is."""
        grids = self.values[IRREGULARITY]
        return [at_full_size(*pair) for pair in zip(grids, self.videos, strict=False)]

    @property
    def scores(self) -> NDArray[np.float32]:
        """The peak of each map."""
        return np.array([grid.max() for grid in self.values[IRREGULARITY]])

    def _table(self) -> Columns:
        files = [f"maps/{number:03d}.tif" for number in range(len(self.scores))]
        return {"video": self.names[: len(files)], "score": self.scores, "map": files}

    def _write_maps(self, folder: Path) -> None:
        for number, picture in enumerate(self.maps):
            write_stack(folder / f"{number:03d}.tif", picture.__getitem__, len(picture))


def _regions(pyramid: Pyramid) -> Pyramid:
    """Each descriptor with those around it. Alone, any of them is found in any video."""
    grids = []
    for zoom in _ZOOMS:
        grid = rescaled(pyramid.grid()[..., :AVI_LENGTH], zoom, zoom)
        padded = np.pad(grid, ((0, 0), (_SPACING,) * 2, (_SPACING,) * 2, (0, 0))).astype(np.int8)
        shifts = _SPACING * np.array([*np.ndindex(_AROUND, _AROUND)])
        rows, columns = grid.shape[1:3]
        grids.append(
            np.concatenate([padded[:, y : y + rows, x : x + columns] for y, x in shifts], 3)
        )
    order = np.arange(_AROUND**2 * AVI_LENGTH).reshape(_AROUND, _AROUND, -1)
    return Pyramid.of(grids, order[:, ::-1].ravel())


def _compose(job: Job, settings: Tries, own: Sequence[Pyramid], examined: int) -> list[NDArray]:
    """Without references, each video is composed from the others and from the rest of itself."""
    regular = range(examined, len(own)) or range(examined)
    pyramids = job.map(lambda at: _regions(own[at]), len(own), share=0.2)

    def errors(index: int) -> NDArray[np.float32]:
        pairs = [Only(pyramids, (index, other)) for other in regular]
        work = partial(_errors, job, settings, index)
        found = job.spread(work, pairs, regular, share=0.8 / examined)
        return np.sqrt(np.min(found, 0))

    return [errors(index) for index in range(examined)]


def _errors(
    job: Job, settings: Tries, index: int, pyramids: Sequence[Pyramid], other: int
) -> NDArray:
    found = find_field(
        pyramids, index, 0, other, job.rng(),
        samples=settings.samples, exclusion=_OWN_EXCLUSION,
    )  # fmt: skip
    each = found.errors.reshape(found.regions.shape) / (_AROUND * GAINS["avi"]) ** 2
    return ndimage.gaussian_filter(each.clip(0, 1).astype(np.float32), _SMOOTHING)


def _show(values: Values) -> list[View]:
    draw = over_frames(values, dict(enumerate(values[IRREGULARITY])).get)
    style = HEAT | {"contrast_limits": (0.1, 0.35)}
    tip = "Bright where no regular video holds a like movement."
    return [Planes("irregularity", "image", draw, style, visible=True, tip=tip)]


IRREGULARITY = Stage("irregularity", "Irregularity", _compose, (DESCRIPTORS, EXAMINED), _show, 4)
IRREGULAR_BEHAVIOUR = Task(
    "Find irregular behaviour",
    IrregularBehaviourSettings,
    (CLIPS, DESCRIPTORS, IRREGULARITY),
    IrregularBehaviour,
    outputs=(
        OtherFiles("maps", IrregularBehaviour._write_maps),
        TableFile("videos.csv", IrregularBehaviour._table),
    ),
    check=check_lengths,
    sample="crowd",
)
