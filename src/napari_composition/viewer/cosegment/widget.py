"""Plugins > Composition > Co-segment."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.result import Result
from ...core.stages import Runner
from ...segment.cosegment import COSEGMENT
from ...segment.result import Cosegmentation
from ..frame import Frame
from ..script import Argument, packed
from ..session import ExtraInputs
from ..table import Columns, TablePanel
from ..task_widget import TaskWidget
from .explain import ExplainPanel
from .hints import HintsBar


class CosegmentWidget(TaskWidget):
    task = COSEGMENT
    opened = ("descriptors", "masks")
    advice = "Wrong object? Paint hints. To see the evidence, open Explain and click on the image."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.hints = HintsBar(self.viewer)
        self.tools.addWidget(self.hints)
        self.hints.wanted.connect(self._add_hints)
        self.hints.painted.connect(self.rerun_soon)
        self.picker.changed.connect(self.hints.look_away)
        self.session.finished.connect(self._line_up_hints)
        self.explain = ExplainPanel(self)
        self.review = TablePanel(
            self, "The most doubtful masks come first. Click a row to see its image.", _review
        )
        self.measurements = TablePanel(
            self, "A row for each object. Export saves this as measurements.csv.", _measurements
        )
        self.tabs.addTab(self.explain, "Explain")
        self.tabs.addTab(self.review, "Review")
        self.tabs.addTab(self.measurements, "Measure")
        self.tabs.currentChanged.connect(self._free_the_mouse)

    def extra_inputs(self) -> ExtraInputs:
        read = self.hints.reader()
        return lambda frame: {"hints": read(frame)}

    def script_arguments(self, result: Result) -> dict[str, Argument]:
        hints = result.values["hints"]
        arrays = {index: packed(strokes.labels) for index, strokes in enumerate(hints) if strokes}
        if not arrays:
            return {}
        lines = [f"hints = [None] * {len(hints)}  # 1 object, 2 background"]
        lines += [f"hints[{index}] = {array.code}" for index, array in arrays.items()]
        return {"hints": Argument("\n".join(lines), next(iter(arrays.values())).imports)}

    def result_on_view(self) -> Result:
        """With the masks of the topmost visible masks layer, if the user has painted on it."""
        result, writer = super().result_on_view(), self.session.writer
        layers = [
            layer
            for layer in writer.layers("masks")
            if writer.content(layer).frame.images == result.images
        ]
        layer = next((each for each in reversed(layers) if each.visible), writer.find("masks"))
        if layer is None or layer not in layers or not writer.is_painted(layer):
            return result
        frame = writer.content(layer).frame
        if layer.data.shape != (*frame.lead, *frame.size):
            raise InputError(f"The layer {layer.name} no longer has the shape of its images.")
        masks = [frame.crop(layer.data, index) > 0 for index in range(len(frame.images))]
        objects = replace(result.values["objects"], masks=masks)
        return replace(result, values={**result.values, "masks": masks, "objects": objects})

    def adopt(self, runner: Runner, result: Result, paths: Sequence[Path]) -> None:
        if any(hints := result.values["hints"]):
            self.hints.add(Frame.stacked(result.images), hints)
        super().adopt(runner, result, paths)

    def _add_hints(self) -> None:
        def add(frame: Frame) -> None:
            self.hints.start_painting(frame)
            self.status.say("Paint a few strokes on the object, and a few on the background.")

        self.show_input(add)

    def _free_the_mouse(self) -> None:
        if self.tabs.currentWidget() is self.explain:
            self.hints.put_brush_down()

    def _line_up_hints(self) -> None:
        if self.session.frame:
            self.hints.line_up(self.session.frame)


def _review(result: Cosegmentation) -> tuple[Columns, NDArray]:
    order = np.argsort(result.confidences, kind="stable")
    columns: Columns = {
        "image": np.array(result.names, object),
        "confidence": result.confidences.round(2),
        "% of image": np.round([100 * mask.mean() for mask in result.masks], 1),
    }
    return {name: values[order] for name, values in columns.items()}, order


def _measurements(result: Cosegmentation) -> tuple[Columns, NDArray]:
    table = result.measurements()
    # Names may repeat, so rows are counted instead.
    counts = [result.values["objects"](index).max() for index in range(len(result.images))]
    first = {name: table[name] for name in ("image", "label", "area", "unit")}
    return first | table, np.repeat(np.arange(len(counts)), counts)
