"""The descriptors of one video, for their own sake."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ...actions.clips import CLIPS, DESCRIPTORS, VideoResult, check_lengths
from ...actions.settings import VideoKind
from ...descriptors.space_time import VECTOR_LENGTHS
from ...pipeline.inputs import IMAGES
from ...pipeline.outputs import OtherFiles
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from ...pipeline.values import Values
from ...pipeline.views import View
from .settings import DescribeVideoSettings


class VideoDescriptors(VideoResult):
    settings: DescribeVideoSettings

    @property
    def descriptors(self) -> NDArray[np.int8]:
        """(times, rows, columns, 18 or 182), for every second frame. The grid spans the frame."""
        length = VECTOR_LENGTHS[self.settings.descriptors.kind]
        return self.values[DESCRIPTORS][0].grid()[..., :length]


def _show(values: Values) -> list[View]:
    style = {"rgb": True, "opacity": 0.8}
    return [replace(view, visible=True, style=style) for view in DESCRIPTORS.show(values)]


DESCRIBE_VIDEO = Task(
    "Describe video",
    DescribeVideoSettings,
    (CLIPS, replace(DESCRIPTORS, show=_show, cost=3)),
    VideoDescriptors,
    outputs=(OtherFiles("descriptors.npy", lambda result, at: np.save(at, result.descriptors)),),
    check=check_lengths,
    sample="exercises",
)


def describe_video(
    video: Any, descriptors: VideoKind | None = None, **options: Unpack[Options]
) -> VideoDescriptors:
    """Describe what happens at each spot of a video, whatever it looks like.

    Parameters
    ----------
    video
        An array (T, H, W) or (T, H, W, C), a video file, a TIFF stack, or a folder of frames.
    descriptors
        "avi" (the default) or space-time "self-similarity".
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    return call(DESCRIBE_VIDEO, {IMAGES: video}, options, descriptors={"kind": descriptors})
