"""Action detection: its stages, layers and result."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...actions.clips import (
    CLIPS,
    DESCRIPTORS,
    VideoResult,
    at_full_size,
    check_lengths,
    shown_shape,
    shrink,
    split,
)
from ...actions.settings import Clips
from ...common.errors import InputError
from ...descriptors.space_time import STEP
from ...execution.job import Job
from ...formats.tables import Columns
from ...images.item import Collection
from ...pipeline.inputs import IMAGES, LENGTHS
from ...pipeline.outputs import TableFile
from ...pipeline.stages import Stage
from ...pipeline.task import Task
from ...pipeline.values import Values
from ...pipeline.views import HEAT, MASK_COLOURS, Planes, View
from .boxes import overlaps
from .settings import ActionBoxes, DetectActionSettings
from .video_sweep import Sweep, sweep

_SAME_PLACE, _MOST_PEAKS = 0.15, 5000
_COLUMNS = ("score", "start", "stop", "top", "left", "bottom", "right")


class ActionDetections(VideoResult):
    """Boxes round the moving part of the action, best first. `videos`: template, then target."""

    @property
    def boxes(self) -> NDArray[np.float64]:
        """(n, 4): top, left, bottom and right, in the target's pixels."""
        return self.values[BOXES][:, 3:]

    @property
    def spans(self) -> NDArray[np.intp]:
        """(n, 2): the frames of each box, as in `video[start:stop]`."""
        return self.values[BOXES][:, 1:3].astype(np.intp)

    @property
    def scores(self) -> NDArray[np.float64]:
        """From 0 to 1."""
        return self.values[BOXES][:, 0]

    @cached_property
    def map(self) -> NDArray[np.float32]:
        """(T, H, W), from 0 to 1: the best score of a box that is centred on each pixel."""
        return at_full_size(self.values[LIKELIHOOD].scores, self.videos[1])

    def table(self) -> Columns:
        """A row for each box, as columns that `pandas.DataFrame` takes."""
        return dict(zip(_COLUMNS, self.values[BOXES].round(3).T, strict=True))


def _copy(job: Job, settings: Clips, images: Collection, lengths: tuple[int, ...]) -> list[NDArray]:
    """The template sets one zoom for both."""
    videos = split(images, lengths)
    areas = [np.prod(shown_shape(frames[0])) for frames in videos]
    zoom = min(settings.size**2 / areas[0], 1)
    return job.map(lambda at: shrink(job, videos[at], zoom * areas[at]), len(videos))


def _choose(
    job: Job, settings: ActionBoxes, images: Collection, lengths: tuple[int, ...], found: Sweep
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
    scores, first = values[LIKELIHOOD].scores, values[LENGTHS][0]

    def draw(index: int) -> NDArray:
        return scores[max(index - first, 0) // STEP] * np.float32(index >= first)

    return [Planes("likelihood", "image", draw, HEAT)]


def _show_boxes(values: Values) -> list[View]:
    def draw(index: int) -> NDArray[np.uint8]:
        time, picture = index - values[LENGTHS][0], np.zeros(values[IMAGES][index].shape, "u1")
        for start, stop, top, left, bottom, right in values[BOXES][:, 1:].astype(int):
            picture[top:bottom, left:right] |= np.uint8(start <= time < stop)
        return picture

    return [Planes("boxes", "labels", draw, {"colormap": MASK_COLOURS, "opacity": 0.3}, True)]


def _check(inputs: Values, settings: Any) -> None:
    if (videos := len(inputs[LENGTHS])) != 2:
        raise InputError(f"Give two videos, the template and then the target, not {videos}.")
    check_lengths(inputs, settings)


_CLIPS = replace(CLIPS, run=_copy)
LIKELIHOOD = Stage("likelihood", "Likelihood", sweep, (DESCRIPTORS,), _show_likelihood, 3)
BOXES = Stage("boxes", "Boxes", _choose, (IMAGES, LENGTHS, LIKELIHOOD), _show_boxes, 0.1)
DETECT_ACTION = Task(
    "Detect an action",
    DetectActionSettings,
    (_CLIPS, DESCRIPTORS, LIKELIHOOD, BOXES),
    ActionDetections,
    outputs=(TableFile("boxes.csv", ActionDetections.table),),
    check=_check,
    sample="search",
)
