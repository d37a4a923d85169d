"""The picker of the corrections, which has the editor and the Review tab."""

from collections.abc import Callable

from ...images.corrections import Corrections, matched
from ...pipeline.corrections import about
from ...pipeline.values import Values
from ..panels.review import ReviewPanel
from ..running.editor import Editor
from ..running.script import Argument, Arguments, packed
from ..sources.frame import Frame
from ..sources.source import Source
from .picker import Picker


class CorrectionsPicker(Picker):
    def add_controls(self) -> None:
        self.editor = Editor(self.host.session, self.host.status.complain, self)
        self.review = ReviewPanel(self.host, self.editor)
        self.host.tabs.addTab(self.review, "Review")

    def reader(self) -> Callable[[Frame], Corrections]:
        known = self.editor.known()
        return lambda frame: matched(known, frame.images)

    def take(self, inputs: Values, source: Source) -> None:
        if not source.saved:  # else they came with its layers
            self.editor.adopt(inputs[self.input])

    def arguments(self, inputs: Values) -> Arguments:
        corrections, name = inputs[self.input], self.input.keyword
        lines = [f"{name} = [None] * {len(corrections)}"]
        imports: tuple[str, ...] = ()
        for index, own in enumerate(corrections):
            if own is not None:
                planes = packed(own.planes())
                lines.append(f"{name}[{index}] = nc.Correction.of({planes.code}, **{about(own)!r})")
                imports = planes.imports
        return {name: Argument("\n".join(lines), imports)} if imports else {}
