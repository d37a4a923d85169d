"""The descriptors of one video, for their own sake."""

from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...actions.clips import CLIPS, DESCRIPTORS, Values, VideoResult, check_lengths
from ...actions.settings import DescribeVideoSettings, VideoKind
from ...descriptors.space_time import LENGTHS
from ...execution.progress import ProgressLike
from ...formats.video_lists import as_inputs
from ...pipeline.settings import SettingsLike
from ...pipeline.stages import Task
from ...pipeline.views import View


class VideoDescriptors(VideoResult):
    settings: DescribeVideoSettings

    @property
    def descriptors(self) -> NDArray[np.int8]:
        """(times, rows, columns, 18 or 182), for every second frame. The grid spans the frame."""
        return self.values["descriptors"][0].grid()[..., : LENGTHS[self.settings.descriptors.kind]]

    def write(self, folder: Path) -> None:
        np.save(folder / "descriptors.npy", self.descriptors)


def _show(values: Values) -> list[View]:
    style = {"rgb": True, "opacity": 0.8}
    return [replace(view, visible=True, style=style) for view in DESCRIPTORS.show(values)]


DESCRIBE_VIDEO = Task(
    "Describe video",
    DescribeVideoSettings,
    (CLIPS, replace(DESCRIPTORS, show=_show, cost=3)),
    VideoDescriptors,
    check=check_lengths,
)


def describe_video(
    video: Any,
    descriptors: VideoKind | None = None,
    *,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> VideoDescriptors:
    """The "avi" (the default) or space-time "self-similarity" descriptors of a video.

    The other arguments are those of `segment_video`, with `DescribeVideoSettings`.
    """
    chosen = DescribeVideoSettings.coerce(settings, seed=seed, descriptors={"kind": descriptors})
    return DESCRIBE_VIDEO.run(chosen, progress, executor, **as_inputs([video], axes))
