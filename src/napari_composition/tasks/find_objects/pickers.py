"""The pickers of the marks and the spacing."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ...images.hints import labels_of
from ...pipeline.inputs import IMAGES
from ...pipeline.values import Values
from ...viewer.inputs.numbers import NumbersPicker
from ...viewer.inputs.object_marks import ObjectMarks
from ...viewer.inputs.picker import Picker
from ...viewer.running.script import Arguments, label_arguments
from ...viewer.sources.frame import Frame
from ...viewer.sources.source import Source
from .inputs import EXAMPLES, NEGATIVES


class MarksPicker(Picker):
    """The examples and the false objects share their tools, which are `marks`."""

    def add_controls(self) -> None:
        self._taken_at = -1
        if self.input == NEGATIVES:
            self.marks: ObjectMarks = self.host.pickers[EXAMPLES].marks
        else:
            self.marks = ObjectMarks(self.host, self)

    def reader(self) -> Callable[[Frame], Any]:
        drawn = self.marks.reader(are_false=self.input == NEGATIVES)
        if self._taken_at != self.marks.changes:
            return drawn
        # Until they are edited, a run's marks count exactly, though a dot is shown for a blot.
        taken = super().reader()
        return lambda frame: taken(frame) or drawn(frame)

    def take(self, inputs: Values, source: Source) -> None:
        super().take(inputs, source)
        frame, labels = Frame.stacked(inputs[IMAGES]), labels_of(inputs[self.input])
        self.marks.take(frame, labels, are_false=self.input == NEGATIVES)
        self._taken_at = self.marks.changes

    def arguments(self, inputs: Values) -> Arguments:
        labels = [
            own.astype(np.min_scalar_type(cast(int, own.max())))
            if isinstance(own, np.ndarray)
            else own
            for own in labels_of(inputs[self.input])
        ]
        return label_arguments(self.input.keyword, labels, "each object has its own number")


class SpacingPicker(NumbersPicker):
    """The page finds a place for the `field`. While that is empty, the layer's scale counts."""

    is_among_tools = False
