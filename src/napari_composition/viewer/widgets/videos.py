"""A page that compares videos with each other. They lie in a row on one slider."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...pipeline.inputs import LENGTHS
from ..panels.table import Columns
from .page import TaskPage


class VideosPage(TaskPage):
    def tabulate(self, result: Any) -> tuple[Columns, NDArray]:
        """The columns of Results, and the frame that each row leads to."""
        raise NotImplementedError

    def frame_to_show(self, result: Any) -> int:
        """napari opens a stack at its middle, but most results lie over the first video."""
        return result.values[LENGTHS][0] // 2

    def add_controls(self) -> None:
        self.add_table("Results", "Click a row to go there.", self.tabulate)
        self.session.moved_on.connect(self._go_to_result)

    def _go_to_result(self) -> None:
        if (frame := self.session.frame) and (result := self.session.result):
            frame.go_to(self.viewer, self.frame_to_show(result))


def by_video(result: Any, order: NDArray, **columns: NDArray) -> tuple[Columns, NDArray]:
    starts = np.cumsum([0, *result.values[LENGTHS]])
    return {"video": np.array(result.names, object)[order], **columns}, starts[order]
