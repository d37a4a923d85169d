"""The widgets that compare videos with each other. The videos lie in a row on one slider."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from numpy.typing import NDArray
from qtpy.QtWidgets import QFileDialog

from ..runs.result import Result
from ..tasks.cluster.video import CLUSTER_VIDEOS
from ..tasks.detect.video import DETECT_ACTION
from ..tasks.find_irregular.video import IRREGULAR_BEHAVIOUR
from ..tasks.similarity.video import COMPARE_VIDEOS
from .layers.frame import Frame
from .panels.parts import VIDEO_FILES, button
from .panels.table import Columns, TablePanel
from .script import Argument
from .session import ExtraInputs
from .task_widget import TaskWidget


class ActionWidget(TaskWidget):
    """Takes several time-lapse layers, or video files."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self._paths: list[Path] = []
        tip = "Add files after those that you have added so far."
        self.tools.addWidget(button("Add video files…", tip, self._add_files))
        self.tools.addWidget(
            button("Start a new list", "Forget the added files.", self._paths.clear)
        )
        self.table = TablePanel(self, "Click a row to go there.", self.tabulate)
        self.tabs.addTab(self.table, "Results")

    def tabulate(self, result: Any) -> tuple[Columns, NDArray]:
        """The table's columns, and the frame that each row leads to."""
        raise NotImplementedError

    def extra_inputs(self) -> ExtraInputs:
        def inputs(frame: Frame) -> dict[str, Hashable]:
            if lengths := self.preset(frame, "lengths"):
                return {"lengths": lengths, "examined": self.preset(frame, "examined") or 1}
            return {}

        return inputs

    def script_arguments(self, result: Result) -> dict[str, Argument]:
        source = "from napari_composition.formats.video_lists import separate"
        return {"videos": Argument("videos = separate(images)", (source,))}

    def _add_files(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self, "Add videos", "", VIDEO_FILES)[0]:
            self._paths.extend(map(Path, paths))
            self.picker.choose_paths(self._paths)


class ClusterVideosWidget(ActionWidget):
    task = CLUSTER_VIDEOS
    opened = ("clusters",)
    advice = "Open Results for each video's cluster."
    script_call = "nc.cluster(videos, descriptors='avi'"

    def tabulate(self, result: Any) -> tuple[Columns, NDArray]:
        order = np.argsort(result.labels, kind="stable")
        return _by_video(result, order, cluster=result.labels[order])


class FirstVideoWidget(ActionWidget):
    """The result lies over the first video, while napari opens a stack at its middle."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self._visited: Frame | None = None
        self.session.finished.connect(self._go_to_first_video)

    def _go_to_first_video(self) -> None:
        frame, result = self.session.frame, self.session.result
        if frame and result and frame != self._visited:  # later runs leave the slider alone
            self._visited = frame
            frame.go_to(self.viewer, result.values.by_name["lengths"][0] // 2)


class CompareVideosWidget(FirstVideoWidget):
    task = COMPARE_VIDEOS
    advice = "Open Results for the videos that are most like the first."
    script_call = "nc.similarity(videos[0], videos[1:], 'avi'"

    def tabulate(self, result: Any) -> tuple[Columns, NDArray]:
        return _by_video(result, result.ranking + 1, bits=result.scores[result.ranking].round())


class DetectActionWidget(ActionWidget):
    task = DETECT_ACTION
    opened = ("boxes",)
    advice = "Open Results, and click a row to go to its box."
    script_call = "nc.detect(*videos, 'avi'"

    def tabulate(self, result: Any) -> tuple[Columns, NDArray]:
        start, stop = np.transpose(result.spans)
        columns = {"score": np.round(result.scores, 2), "start": start, "stop": stop}
        return columns, result.values.by_name["lengths"][0] + (start + stop) // 2


class IrregularBehaviourWidget(FirstVideoWidget):
    task = IRREGULAR_BEHAVIOUR
    advice = "Play the first video: irregular behaviour glows."
    script_call = "nc.find_irregular(videos[:1], videos[1:] or None, 'avi'"

    def tabulate(self, result: Any) -> tuple[Columns, NDArray]:
        return _by_video(result, np.arange(len(result.scores)), score=np.round(result.scores, 2))


def _by_video(result: Any, order: NDArray, **columns: NDArray) -> tuple[Columns, NDArray]:
    starts = np.cumsum([0, *result.values.by_name["lengths"]])
    return {"video": np.array(result.names, object)[order], **columns}, starts[order]
