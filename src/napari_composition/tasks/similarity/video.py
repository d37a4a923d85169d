"""The similarity of videos: the bits that composing one from the others saves."""

from collections.abc import Sequence
from dataclasses import dataclass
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
from ...images.order import Order
from ...pipeline.inputs import LENGTHS
from ...pipeline.outputs import OtherFiles, TableFile
from ...pipeline.stages import Stage
from ...pipeline.task import Task
from ...pipeline.values import Values
from ...pipeline.views import View
from .result import Ranked
from .savings import Savings
from .settings import CompareVideosSettings
from .stages import bits_view


@dataclass(frozen=True)
class VideoSavings(Savings):
    window: Framed  # of the query, in which `maps` lie


class VideoSimilarity(VideoResult, Ranked):
    """`videos` holds the query, then the references. Other lists count the references alone."""

    @cached_property
    def map(self) -> NDArray[np.float32]:
        """(T, H, W): the bits saved at each pixel of the query."""
        saved = self.values[SAVINGS]
        return self._with_all_bits(at_full_size(saved.window.in_clip(saved.best), self.videos[0]))

    def _write_map(self, path: Path) -> None:
        write_stack(path, self.map.__getitem__, len(self.map))


def _save(job: Job, settings: Tries, own: Sequence[Pyramid]) -> VideoSavings:
    query = Framed.of(own[0], "the query")
    others = [Framed.of(own[at], f"reference {at}").pyramid for at in range(1, len(own))]
    maps = np.array(job.spread(partial(_bits, job, settings, query), others))
    return VideoSavings(0, Order.of(one.vectors for one in own), maps, query)


def _bits(job: Job, settings: Tries, query: Framed, other: Pyramid) -> NDArray:
    field = find_field([query.pyramid, other], 0, 0, 1, job.rng(), samples=settings.samples)
    return query.bits(field)


def _show(values: Values) -> list[View]:
    best = values[SAVINGS].window.in_clip(values[SAVINGS].best)
    return [bits_view(over_frames(values, {0: best}.get), best)]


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
