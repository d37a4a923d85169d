"""The similarity of videos: the bits that composing one from the others saves."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...actions.clips import (
    CLIPS,
    DESCRIPTORS,
    VideoResult,
    at_full_size,
    check_lengths,
    over_frames,
)
from ...actions.framing import Framed
from ...actions.settings import Tries
from ...common.errors import InputError
from ...compose.regions import find_field
from ...descriptors.pyramid import Pyramid
from ...execution.job import Job
from ...formats.files import write_stack
from ...formats.tables import Columns
from ...pipeline.inputs import LENGTHS
from ...pipeline.outputs import OtherFiles, TableFile
from ...pipeline.stages import Stage
from ...pipeline.task import Task
from ...pipeline.values import Values
from ...pipeline.views import Planes, View
from .settings import CompareVideosSettings


class VideoSimilarity(VideoResult):
    """`videos` holds the query, then the references. Other lists count the references alone."""

    @property
    def scores(self) -> NDArray[np.float64]:
        """The bits that each reference saves by itself."""
        return self.values[SAVINGS][1].sum((1, 2, 3), np.float64)

    @property
    def bits(self) -> float:
        """The bits saved by composing the query from all the references: the sum of `map`."""
        return float(self.values[SAVINGS][1].max(0).sum())

    @property
    def ranking(self) -> NDArray[np.intp]:
        """The references' numbers, the most similar first."""
        return np.argsort(-self.scores, kind="stable")

    @cached_property
    def map(self) -> NDArray[np.float32]:
        """(T, H, W): the bits saved at each pixel of the query."""
        stretched = at_full_size(_best(self.values), self.videos[0])
        stretched *= self.bits / max(stretched.sum(dtype=np.float64), 1e-9)
        return stretched

    def table(self) -> Columns:
        """A row for each reference, the most similar first."""
        names, bits = np.array(self.names[1:], object), self.scores.round()
        return {"video": names[self.ranking], "bits": bits[self.ranking]}

    def _write_map(self, path: Path) -> None:
        write_stack(path, self.map.__getitem__, len(self.map))


def _save(job: Job, settings: Tries, own: Sequence[Pyramid]) -> tuple[Framed, NDArray]:
    """The query's window, and the bits by reference and cell of it."""
    framed = [
        Framed.of(one, f"reference {at}" if at else "the query") for at, one in enumerate(own)
    ]
    others = [one.pyramid for one in framed[1:]]
    work = partial(_bits, job, settings, framed[0])
    return framed[0], np.array(job.spread(work, others))


def _bits(job: Job, settings: Tries, query: Framed, other: Pyramid) -> NDArray:
    found = find_field([query.pyramid, other], 0, 0, 1, job.rng(), samples=settings.samples)
    return query.bits(found)


def _best(values: Values) -> NDArray[np.float32]:
    framed, bits = values[SAVINGS]
    return framed.in_clip(bits.max(0))


def _show(values: Values) -> list[View]:
    best, lengths = _best(values), values[LENGTHS]
    draw = over_frames(values, lambda at: np.zeros((lengths[at], 1, 1), "f4") if at else best)
    heat = {"colormap": "inferno", "contrast_limits": (0, float(best.max()) + 1), "opacity": 0.65}
    return [Planes("bits saved", "image", draw, heat, visible=True)]


def _check(inputs: Values, settings: Any) -> None:
    if len(inputs[LENGTHS]) < 2:
        raise InputError("Give the query and then at least one other video.")
    check_lengths(inputs, settings)


SAVINGS = Stage("savings", "Savings", _save, (DESCRIPTORS,), _show)
COMPARE_VIDEOS = Task(
    "Compare videos",
    CompareVideosSettings,
    (CLIPS, DESCRIPTORS, SAVINGS),
    VideoSimilarity,
    outputs=(
        TableFile("ranking.csv", VideoSimilarity.table),
        OtherFiles("savings.tif", VideoSimilarity._write_map),
    ),
    check=_check,
    sample="clips",
)
