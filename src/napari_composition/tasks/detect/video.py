"""Action detection: its stages, layers and result."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...actions.clips import (
    CLIPS,
    DESCRIPTORS,
    Values,
    VideoResult,
    at_full_size,
    check_lengths,
    shown_shape,
    shrink,
    split,
)
from ...actions.settings import Boxes, Clips, DetectActionSettings
from ...common.errors import InputError
from ...descriptors.space_time import STEP
from ...execution.job import Job
from ...formats.intake import Collection
from ...formats.tables import write_table
from ...pipeline.stages import Stage, Task
from ...pipeline.views import Planes, View
from ..cosegment.stages import HEAT, MASK_COLOURS
from .boxes import overlaps
from .video_sweep import Sweep, sweep

_SAME_PLACE, _MOST_PEAKS = 0.15, 5000
_COLUMNS = ("score", "start", "stop", "top", "left", "bottom", "right")


class ActionDetections(VideoResult):
    """Boxes round the moving part of the action, best first. `videos`: template, then target."""

    @property
    def boxes(self) -> NDArray[np.float64]:
        """(n, 4): top, left, bottom and right, in the target's pixels."""
        return self.values["boxes"][:, 3:]

    @property
    def spans(self) -> NDArray[np.intp]:
        """(n, 2): the frames of each box, as in `video[start:stop]`."""
        return self.values["boxes"][:, 1:3].astype(np.intp)

    @property
    def scores(self) -> NDArray[np.float64]:
        """From 0 to 1."""
        return self.values["boxes"][:, 0]

    @cached_property
    def map(self) -> NDArray[np.float32]:
        """(T, H, W), from 0 to 1: the best score of a box that is centred on each pixel."""
        return at_full_size(self.values["likelihood"].scores, self.videos[1])

    def write(self, folder: Path) -> None:
        columns = self.values["boxes"].round(3).T
        write_table(folder / "boxes.csv", dict(zip(_COLUMNS, columns, strict=True)))


def _copy(job: Job, settings: Clips, images: Collection, lengths: tuple[int, ...]) -> list[NDArray]:
    """The template sets one zoom for both."""
    videos = split(images, lengths)
    areas = [np.prod(shown_shape(frames[0])) for frames in videos]
    zoom = min(settings.size**2 / areas[0], 1)
    return job.map(lambda at: shrink(job, videos[at], zoom * areas[at]), len(videos))


def _choose(
    job: Job, settings: Boxes, images: Collection, lengths: tuple[int, ...], found: Sweep
) -> NDArray[np.float64]:
    """Rows of `_COLUMNS`."""
    scores, shape = found.scores, images[-1].shape
    is_peak = scores == job.call(lambda: ndimage.maximum_filter(scores, 3))
    peaks = np.argwhere(is_peak & (scores >= min(settings.threshold, scores.max())))
    peaks = peaks[np.argsort(-scores[tuple(peaks.T)], kind="stable")[:_MOST_PEAKS]]
    sizes, cell = found.sizes[tuple(peaks.T)], np.divide(shape, scores.shape[1:])
    corners = peaks[:, 1:] - sizes // 2
    boxes = np.hstack([(corners * cell).clip(0, shape), ((corners + sizes) * cell).clip(0, shape)])
    spans = (peaks[:, :1] * STEP - lengths[0] // 2 + (0, lengths[0])).clip(0, lengths[1])
    rows = np.column_stack([scores[tuple(peaks.T)], spans, boxes])
    kept: list[NDArray] = []
    while len(rows) and (not kept or rows[0, 0] >= settings.threshold):
        kept.append(best := rows[0])
        shared = np.minimum(rows[:, 2], best[2]) - np.maximum(rows[:, 1], best[1])
        rows = rows[(shared < lengths[0] / 4) | (overlaps(best[3:], rows[:, 3:]) < _SAME_PLACE)]
        rows = rows[(rows != best).any(1)]
    return np.array(kept)


def _show_likelihood(values: Values) -> list[View]:
    scores, first = values["likelihood"].scores, values["lengths"][0]

    def draw(index: int) -> NDArray:
        return scores[max(index - first, 0) // STEP] * np.float32(index >= first)

    return [Planes("likelihood", "image", draw, HEAT)]


def _show_boxes(values: Values) -> list[View]:
    def draw(index: int) -> NDArray[np.uint8]:
        time, picture = index - values["lengths"][0], np.zeros(values["images"][index].shape, "u1")
        for start, stop, top, left, bottom, right in values["boxes"][:, 1:].astype(int):
            picture[top:bottom, left:right] |= np.uint8(start <= time < stop)
        return picture

    return [Planes("boxes", "labels", draw, {"colormap": MASK_COLOURS, "opacity": 0.3}, True)]


def _check(inputs: Values, settings: Any) -> None:
    if (videos := len(inputs["lengths"])) != 2:
        raise InputError(f"Give two videos, the template and then the target, not {videos}.")
    check_lengths(inputs, settings)


DETECT_ACTION = Task(
    "Detect an action",
    DetectActionSettings,
    (
        replace(CLIPS, run=_copy),
        DESCRIPTORS,
        Stage("likelihood", "Likelihood", sweep, ("descriptors",), _show_likelihood, 3),
        Stage("boxes", "Boxes", _choose, ("images", "lengths", "likelihood"), _show_boxes, 0.1),
    ),
    ActionDetections,
    check=_check,
)
