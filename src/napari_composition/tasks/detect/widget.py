"""Plugins > Composition > Detect."""

from napari.components import ViewerModel

from ...runs.result import Result
from ...samples.hearts import heart_sketch
from ...viewer.inputs.sources import Source
from ...viewer.panels.table import TablePanel
from ...viewer.script import Argument, packed
from ...viewer.session import ExtraInputs
from ...viewer.task_widget import TaskWidget
from .inputs import TEMPLATE
from .task import DETECT
from .template import as_template
from .template_picker import TemplatePicker


class DetectWidget(TaskWidget):
    task = DETECT
    opened = ("likelihood", "boxes")
    advice = "Too many boxes, or too few? Move the threshold."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.template = TemplatePicker(self)
        self.tools.addWidget(self.template)
        self.table = TablePanel(
            self,
            "The best boxes come first. Click a row to see its image.",
            lambda result: (result.table(), result.indices),
        )
        self.tabs.addTab(self.table, "Boxes")

    def extra_inputs(self) -> ExtraInputs:
        read = self.template.reader()
        return lambda _: {"template": read()}

    def script_arguments(self, result: Result) -> dict[str, Argument]:
        array = packed(result.values[TEMPLATE].pixels)
        return {"template": Argument(f"template = {array.code}", array.imports)}

    def take_inputs(self, result: Result, source: Source) -> None:
        self.template.give("that of the run", result.values[TEMPLATE])
        super().take_inputs(result, source)

    def demonstrate(self) -> None:
        self.template.give("sketch of a heart", as_template(heart_sketch()))
        super().demonstrate()
