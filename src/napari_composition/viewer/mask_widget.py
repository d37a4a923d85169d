"""What the widgets that make masks share: hints, painted corrections and the Explain tab."""

from napari.components import ViewerModel

from ..runs.result import Result
from .inputs.hints import HintsBar
from .inputs.sources import Source
from .layers.frame import Frame
from .paintable import PaintableWidget
from .panels.explain import Answer, ExplainPanel
from .script import Argument, packed
from .session import ExtraInputs


class MaskWidget(PaintableWidget):
    def __init__(self, napari_viewer: ViewerModel, answer: Answer) -> None:
        super().__init__(napari_viewer)
        self.hints = HintsBar(self.viewer)
        self.tools.addWidget(self.hints)
        self.hints.wanted.connect(self._add_hints)
        self.hints.painted.connect(self.rerun_soon)
        self.hints.deleted.connect(self.rerun_without_marks)
        self.picker.changed.connect(self.hints.look_away)
        self.session.finished.connect(self._line_up_hints)
        self.explain = ExplainPanel(self, answer)
        self.tabs.addTab(self.explain, "Explain")
        self.tabs.currentChanged.connect(self._free_the_mouse)

    def extra_inputs(self) -> ExtraInputs:
        read = self.hints.reader()
        return lambda frame: {"hints": read(frame)}

    def script_arguments(self, result: Result) -> dict[str, Argument]:
        hints = result.values.by_name["hints"]
        arrays = {index: packed(strokes.labels) for index, strokes in enumerate(hints) if strokes}
        if not arrays:
            return {}
        lines = [f"hints = [None] * {len(hints)}  # 1 object, 2 background"]
        lines += [f"hints[{index}] = {array.code}" for index, array in arrays.items()]
        return {"hints": Argument("\n".join(lines), next(iter(arrays.values())).imports)}

    def take_inputs(self, result: Result, source: Source) -> None:
        super().take_inputs(result, source)
        if source.saved:  # its hints came with its layers
            self.hints.take_up()
        elif any(hints := result.values.by_name["hints"]):
            self.hints.add(Frame.stacked(result.images), hints)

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
