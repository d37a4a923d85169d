"""What the Detect widget adds: the choice of template, and the tables of boxes."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...pipeline.inputs import LENGTHS
from ...viewer.panels.table import Columns
from ...viewer.widgets.page import TaskPage
from ...viewer.widgets.videos import VideosPage
from .inputs import TemplateInput
from .task import DETECT
from .template_picker import TemplatePicker
from .video import DETECT_ACTION, ActionDetections


class DetectPage(TaskPage):
    task = DETECT
    own_pickers: ClassVar = {TemplateInput: TemplatePicker}
    opened = ("likelihood", "boxes")
    advice = "Too many boxes, or too few? Move the threshold."

    def add_controls(self) -> None:
        text = "The best boxes come first. Click a row to see its image."
        self.add_table("Boxes", text, lambda result: (result.table(), result.indices))


class DetectActionPage(VideosPage):
    task = DETECT_ACTION
    opened = ("boxes",)
    advice = "Open Results, and click a row to go to its box."
    script_call = "nc.detect(*videos, 'avi'"

    def tabulate(self, result: ActionDetections) -> tuple[Columns, NDArray]:
        start, stop = np.transpose(result.spans)
        columns = {"score": np.round(result.scores, 2), "start": start, "stop": stop}
        return columns, result.values[LENGTHS][0] + (start + stop) // 2

    def frame_to_show(self, result: ActionDetections) -> int:
        return self.tabulate(result)[1][0]
