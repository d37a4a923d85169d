"""The hints layer, and the buttons that paint on it."""

from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels
from numpy.typing import NDArray
from qtpy.compat import isalive

from ...common.errors import InputError
from ...images.hints import BACKGROUND, OBJECT, Hints, as_hints, labels_of
from ...pipeline.inputs import IMAGES
from ...pipeline.values import Values
from ..layers.hint_layers import FRAMES, hints_layer
from ..layers.sparse import used_planes
from ..qt.parts import button, row
from ..running.script import Arguments, label_arguments
from ..sources.frame import Frame
from ..sources.source import Source
from .picker import Picker

_BRUSHES = {
    OBJECT: ("Object", "Paint a few strokes on what you want."),
    BACKGROUND: ("Background", "Paint a few strokes on what you do not want."),
    0: ("Erase", "Remove strokes."),
}


class HintsPicker(Picker):
    """Strokes belong to images, so they follow those into another collection."""

    def add_controls(self) -> None:
        viewer = self._viewer = self.host.viewer
        self.add_button = button(
            "Add hints",
            "Show what you mean with a few strokes on one image. They steer all the others.",
            lambda: self.host.show_input(self._start_painting),
        )
        self.brushes = {
            label: button(text, tip, partial(self._take_brush, label), checkable=True)
            for label, (text, tip) in _BRUSHES.items()
        }
        self.host.tools.addLayout(row(self.add_button, *self.brushes.values()))
        self.host.session.finished.connect(self._follow_run)
        self.host.picker.changed.connect(self.look_away)
        viewer.layers.events.removed.connect(self._forget)
        viewer.layers.selection.events.active.connect(self._follow)
        self._layers: list[Labels] = []
        self.layer: Labels | None = None  # the one that the brushes paint on
        self.take_up()
        self.look_away()

    def _start_painting(self, frame: Frame) -> None:
        """Hand the user the object brush, on a layer for these images."""
        self.line_up(frame)
        if self.layer is None:
            self.add(frame, ())
        self.put_brush_down()
        self._take_brush(OBJECT)
        self.host.status.say("Paint a few strokes on the object, and a few on the background.")

    def reader(self) -> "partial[Hints]":
        self._drop_retired()
        return partial(_read, [(FRAMES[layer], layer.data) for layer in self._layers])

    def take(self, inputs: Values, source: Source) -> None:
        if source.saved:  # its hints came with its layers
            self.take_up()
        elif any(hints := inputs[self.input]):
            self.add(Frame.stacked(inputs[IMAGES]), hints)

    def arguments(self, inputs: Values) -> Arguments:
        labels = labels_of(inputs[self.input])
        return label_arguments(self.input.keyword, labels, "1 object, 2 background")

    def look_away(self) -> None:
        """The user has chosen other images, for which the present layer is not made."""
        self.put_brush_down()
        self.layer = None
        self._follow()

    def line_up(self, frame: Frame) -> None:
        """Keep the strokes on top of these images, in a new layer if the old one does not fit."""
        self._drop_retired()
        if not self._layers:
            return
        layer, layers = self._layers[-1], self._viewer.layers
        if (old := FRAMES[layer]).images == frame.images and old.lead == frame.lead:
            if old != frame:
                for name, value in frame.geometry.keywords().items():
                    setattr(layer, name, value)
            if layer.metadata.pop("is_set_aside", False):
                layer.visible = True
            FRAMES[layer], self.layer = frame, layer
            if layer is not layers[-1]:
                layers.move(layers.index(layer), len(layers))
        else:
            hints, self.layer = self.reader()(frame), None
            carried = sum(np.count_nonzero(strokes.labels) for strokes in hints if strokes)
            used = (layer.data[old.place(index)] for index in used_planes(layer.data, old))
            if sum(map(np.count_nonzero, used)) in (0, carried):  # so nothing is lost
                layers.remove(self._layers.pop())
            else:
                layer.visible, layer.metadata["is_set_aside"] = False, True
            if carried:
                self.add(frame, hints)
        self._follow()

    def put_brush_down(self) -> None:
        if self.layer is not None:
            self.layer.mode = "pan_zoom"

    def add(self, frame: Frame, hints: Hints) -> None:
        self._viewer.add_layer(hints_layer(frame, hints))
        self.take_up()

    def take_up(self) -> None:
        """Count the strokes of all hints layers in the viewer, and paint on the newest."""
        self._drop_retired()
        for layer in self._viewer.layers:
            if layer in FRAMES and layer not in self._layers:
                self._layers.append(layer)
                self.layer = layer
                self._listen(layer)
        self._follow()

    def _follow_run(self) -> None:
        if frame := self.host.session.frame:
            self.line_up(frame)

    def _drop_retired(self) -> None:
        self._layers = [layer for layer in self._layers if layer in FRAMES]
        self.layer = self.layer if self.layer in self._layers else None

    def _listen(self, layer: Labels) -> None:
        for event in (layer.events.paint, layer.events.data):
            event.connect(self._announce)
        for event in (layer.events.mode, layer.events.selected_label):
            event.connect(self._follow)

    def _take_brush(self, label: int) -> None:
        """A second click on the same button puts the brush down."""
        if (layer := self.layer) is None:
            return
        if self._brush() == label:
            self.put_brush_down()
            return
        self._viewer.layers.selection.active = layer
        layer.visible = True
        layer.selected_label = label or layer.selected_label
        layer.mode = "paint" if label else "erase"
        self._follow()

    def _brush(self) -> int | None:
        layer = self.layer
        if layer is None or self._viewer.layers.selection.active is not layer:
            return None
        return {"paint": layer.selected_label, "erase": 0}.get(layer.mode)

    def _follow(self) -> None:
        self.add_button.setVisible(self.layer is None)
        for label, brush in self.brushes.items():
            brush.setVisible(self.layer is not None)
            brush.setChecked(self._brush() == label)

    def _announce(self) -> None:
        if isalive(self):  # a script may hold on to a widget that has been closed
            self.host.rerun_soon()

    def _forget(self, event: Any) -> None:
        self._drop_retired()
        if event.value in self._layers:
            self._layers.remove(event.value)
            self.layer = None if self.layer is event.value else self.layer
            self._follow()
            self.host.rerun_without_marks()


def _read(painted: list[tuple[Frame, NDArray]], frame: Frame) -> Hints:
    strokes: list[NDArray | None] = [None] * len(frame.images)
    for own, data in painted:  # later layers take precedence
        if data.shape != (shape := (*own.lead, *own.size)):
            raise InputError(f"The hints layer has shape {data.shape}, but its images {shape}.")
        where = {(item.name, item): index for index, item in enumerate(own.images)}
        is_same, used = own.images == frame.images, set(used_planes(data, own))
        for index, item in enumerate(frame.images):
            at = index if is_same else where.get((item.name, item))
            if at is not None and at in used:
                strokes[index] = own.crop(data, at)
    return as_hints(strokes, frame.images)
