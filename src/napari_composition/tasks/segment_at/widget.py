"""What the Segment at a point widget adds: the click, and a layer of kept segments."""

from functools import partial
from typing import Any, ClassVar, cast

import numpy as np
from napari.layers import Labels

from ...common.errors import InputError
from ...pipeline.inputs import IMAGES
from ...pipeline.values import Values
from ...viewer.inputs.marker import Mark, MarkPicker
from ...viewer.layers import arrange
from ...viewer.layers.sparse import paintable, put, used_planes
from ...viewer.panels.quality import Level
from ...viewer.qt.parts import button, row
from ...viewer.running.script import Argument, Arguments
from ...viewer.sources.frame import Frame
from ...viewer.widgets.page import TaskPage
from .inputs import CLICK, FURTHER, INDEX, Click
from .result import Segment
from .settings import MOST_STEPS
from .stages import LIKELIHOOD
from .task import SEGMENT_AT

_STEP = "likelihood.alternative"


class ClickPicker(MarkPicker):
    text, layer_name, runs_at_once = "Click on an object", "point", True
    tip = "Click near the middle of an object."
    missing = 'There is no point yet. Press "Click on an object", and click.'

    def value_of(self, mark: Mark, frame: Frame) -> tuple[float, ...]:
        return mark.image, *mark.corners[0]

    def arguments(self, inputs: Values) -> Arguments:
        point = inputs[CLICK] if len(inputs[IMAGES]) > 1 else inputs[CLICK][1:]
        return {"point": Argument(f"point = {point!r}")}

    def _changed(self, event: Any) -> None:
        if event.action in ("added", "changed"):  # what suited the last object means nothing here
            page = cast(TaskPage, self.host)
            page.pickers[FURTHER].taken = (), None
            page.form.controls[_STEP].value = 0
        super()._changed(event)


class SegmentAtPage(TaskPage):
    task = SEGMENT_AT
    own_pickers: ClassVar = {Click: ClickPicker}
    opened = ("likelihood", "masks")
    levels = (Level("Fast", (), 0.2), Level("Best", ("SAM 2",), 1))
    advice = "Only a part, or too much? Try Larger or Smaller, or click on the error under Review."

    def add_controls(self) -> None:
        self.step_buttons = {
            sign: button(text, f"The next {text.lower()} segment.", partial(self._step, sign))
            for sign, text in ((-1, "Smaller"), (1, "Larger"))
        }
        self.tools.addLayout(row(*self.step_buttons.values()))
        self.session.finished.connect(self._offer_steps)
        self._offer_steps()
        tip = "Add the mask to a layer of kept segments, under a label of its own."
        self.keep_button = button("Keep this segment", tip, self._keep)
        self.keep_button.setEnabled(False)
        self.tools.addWidget(self.keep_button)
        for signal in (self.session.finished, self.session.revised):
            signal.connect(lambda: self.keep_button.setEnabled(True))
        self.editor.subject = lambda values: values[CLICK]  # another click means another object
        self._kept: tuple[Frame, Labels] | None = None

    def _step(self, sign: int) -> None:
        control = self.form.controls[_STEP]
        control.value = int(np.clip(control.value + sign, -MOST_STEPS, MOST_STEPS))

    def _offer_steps(self) -> None:
        result, step = self.session.result, self.form.controls[_STEP].value
        is_last = result is not None and not result.values[LIKELIHOOD].goes_on
        for sign, each in self.step_buttons.items():
            each.setEnabled(result is not None and not (is_last and sign * step > 0))

    def _keep(self) -> None:
        try:
            result, frame = cast(Segment, self.result_on_view()), cast(Frame, self.session.frame)
        except InputError as error:
            self.status.complain(error)
            return
        layers = self.viewer.layers
        if not (self._kept and self._kept[0] == frame and self._kept[1] in layers):
            blank = paintable(frame, np.uint16)
            self._kept = frame, Labels(blank, name="kept segments", **frame.geometry.keywords())
            arrange.insert(self.viewer, self._kept[1], len(layers), select=False)
        kept = self._kept[1]
        planes = (kept.data[frame.place(index)] for index in used_planes(kept.data, frame))
        label = max((int(plane.max()) for plane in planes), default=0) + 1
        if label > np.iinfo(kept.data.dtype).max:
            self._kept = None
            full = f"{kept.name} holds label {label - 1}, the highest that it can."
            self.status.complain(InputError(f"{full} Press Keep again to start a new layer."))
            return
        plane = frame.crop(kept.data, result.values[INDEX])
        plane[result.mask & (plane == 0)] = label  # earlier segments, and painting, stay
        put(kept.data, frame, result.values[INDEX], plane)
        kept.refresh()
        self.keep_button.setEnabled(False)
        self.status.say(f"Kept as label {label} of {kept.name}. Click on the next object.")
