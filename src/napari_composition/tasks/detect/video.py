"""Action detection: its stages, layers and result."""

from dataclasses import replace
from functools import cached_property, partial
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
    copy_clips,
    over_frames,
)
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
from ...pipeline.views import MASK_COLOURS, Planes, View
from .boxes import Found, suppress_non_maxima
from .settings import ActionBoxes, DetectActionSettings
from .stages import likelihood_view
from .video_sweep import BestBoxes, sweep

_OVERLAP, _MOST_BOXES = 0.1, 1000


class ActionDetections(VideoResult):
    """Boxes round the moving part of the action, best first. `videos`: template, then target."""

    @property
    def boxes(self) -> NDArray[np.float64]:
        """(n, 4): top, left, bottom and right, in the target's pixels."""
        return self.values[BOXES].boxes[:, [1, 2, 4, 5]]

    @property
    def spans(self) -> NDArray[np.intp]:
        """(n, 2): the frames of each box, as in `video[start:stop]`."""
        return np.rint(self.values[BOXES].boxes[:, ::3]).astype(np.intp)

    @property
    def scores(self) -> NDArray[np.float64]:
        """From 0 to 1."""
        return self.values[BOXES].scores.astype(float)

    @cached_property
    def map(self) -> NDArray[np.float32]:
        """(T, H, W), from 0 to 1: the best score of a box that is centred on each pixel."""
        return at_full_size(self.values[LIKELIHOOD].scores, self.videos[1])

    def table(self) -> Columns:
        """A row for each box, as columns that `pandas.DataFrame` takes."""
        names = "score", "start", "stop", "top", "left", "bottom", "right"
        rows = np.column_stack([self.scores, self.spans, self.boxes]).round(3)
        return dict(zip(names, rows.T, strict=True))


def _choose(
    job: Job, settings: ActionBoxes, images: Collection, lengths: tuple[int, ...], found: BestBoxes
) -> Found:
    """Boxes in space and time: (start, top, left, stop, bottom, right)."""
    scores, shape = found.scores, images[-1].shape
    is_peak = scores == job.call(lambda: ndimage.maximum_filter(scores, 3))
    is_peak &= scores >= min(settings.threshold, scores.max())
    peaks, sizes = np.argwhere(is_peak), found.sizes[is_peak]
    cell = np.divide(shape, scores.shape[1:])
    firsts = np.c_[peaks[:, 0] * STEP - lengths[0] // 2, (peaks[:, 1:] - sizes // 2) * cell]
    lasts = firsts + np.insert(sizes * cell, 0, lengths[0], 1)
    boxes = np.hstack([firsts, lasts]).clip(0, (lengths[1], *shape) * 2)
    most = _MOST_BOXES if scores.max() >= settings.threshold else 1
    return suppress_non_maxima(job, boxes, scores[is_peak], _OVERLAP, most)


def _show_likelihood(values: Values) -> list[View]:
    return [likelihood_view(over_frames(values, {1: values[LIKELIHOOD].scores}.get))]


def _show_boxes(values: Values) -> list[View]:
    def draw(index: int) -> NDArray[np.uint8]:
        time, picture = index - values[LENGTHS][0], np.zeros(values[IMAGES][index].shape, "u1")
        for start, top, left, stop, bottom, right in np.rint(values[BOXES].boxes).astype(int):
            picture[top:bottom, left:right] |= np.uint8(start <= time < stop)
        return picture

    style, tip = {"colormap": MASK_COLOURS, "opacity": 0.3}, "Where and when the action happens."
    return [Planes("boxes", "labels", draw, style, visible=True, tip=tip)]


def _check(inputs: Values, settings: Any) -> None:
    if (videos := len(inputs[LENGTHS])) != 2:
        raise InputError(f"Give two videos, the template and then the target, not {videos}.")
    check_lengths(inputs, settings)


_CLIPS = replace(CLIPS, run=partial(copy_clips, at_one_zoom=True))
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
