"""A picker with which the user marks one point or rectangle on an image."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from napari.layers import Points, Shapes
from numpy.typing import NDArray

from ...pipeline.values import Values
from ..qt.parts import button, row
from ..sources.frame import Frame
from ..sources.source import Source
from .picker import Picker


class Mark(NamedTuple):
    image: int
    corners: NDArray  # (n, 2): rows and columns in that image


def point_layer(name: str, frame: Frame) -> Points:
    placing = {"ndim": len(frame.lead) + 2, **frame.geometry.keywords()}
    return Points(name=name, size=max(frame.size) / 60, face_color="red", **placing)


def box_layer(name: str, frame: Frame) -> Shapes:
    placing = {"ndim": len(frame.lead) + 2, **frame.geometry.keywords()}
    style = {"face_color": "transparent", "edge_color": "yellow"}
    return Shapes(name=name, edge_width=max(frame.size) / 300, **style, **placing)


class MarkPicker(Picker):
    """The latest mark counts. A subclass says what value it stands for."""

    text: ClassVar[str]
    tip: ClassVar[str]
    layer_name: ClassVar[str]
    is_box: ClassVar[bool] = False
    runs_at_once: ClassVar[bool] = False  # even on new input

    def value_of(self, mark: Mark, frame: Frame) -> Any:
        """Runs on a worker thread."""
        raise NotImplementedError

    def add_controls(self) -> None:
        self.layer: Any = None
        self._frame: Frame | None = None
        self.start_button = button(self.text, self.tip, lambda: self.host.show_input(self._start))
        self.clear_button = button("Clear", "Remove the mark.", self._clear)
        self.clear_button.setEnabled(False)
        self.host.tools.addLayout(row(self.start_button, self.clear_button))
        self.host.viewer.layers.events.removed.connect(self._forget)
        self.host.session.finished.connect(self._lift)

    def mark_reader(self) -> Callable[[Frame], Mark | None]:
        """A function for any thread. A mark means nothing on other images than its own."""
        own = self._frame
        if own is None or self.layer is None or not len(self.layer.data):
            return lambda _: None
        corners = np.atleast_2d(self.layer.data[-1])
        mark = Mark(own.locate(self.layer.data_to_world(corners[0]))[0], corners[:, -2:].copy())
        return lambda frame: mark if frame.images == own.images else None

    def reader(self) -> Callable[[Frame], Any]:
        marked, taken = self.mark_reader(), super().reader()
        return lambda frame: self.value_of(mark, frame) if (mark := marked(frame)) else taken(frame)

    def take(self, inputs: Values, source: Source) -> None:
        super().take(inputs, source)
        self._frame = None  # an earlier mark must not replace that run's value
        self.clear_button.setEnabled(inputs[self.input] is not None)

    def _start(self, frame: Frame) -> None:
        viewer = self.host.viewer
        if self.layer is None or frame != self._frame:
            if self.layer is not None:  # the user's marks on other images stay where they are
                self.layer.events.data.disconnect(self._changed)
            make = box_layer if self.is_box else point_layer
            self.layer, self._frame = make(self.layer_name, frame), frame
            self.layer.events.data.connect(self._changed)
            viewer.add_layer(self.layer)
        self._lift()
        viewer.layers.selection.active = self.layer
        self.layer.visible, self.layer.mode = True, "add_rectangle" if self.is_box else "add"
        self.clear_button.setEnabled(True)
        self.host.status.say(self.tip)

    def _lift(self) -> None:
        layers = self.host.viewer.layers
        if self.layer is not None and self.layer is not layers[-1]:
            layers.move(layers.index(self.layer), len(layers))

    def _changed(self, event: Any) -> None:
        if self.runs_at_once and event.action in ("added", "changed") and len(self.layer.data):
            self.host.run_on_mark()
        elif event.action in ("added", "changed", "removed"):
            self.host.rerun_soon()

    def _clear(self) -> None:
        self.taken = (), None
        self.clear_button.setEnabled(False)
        if self.layer is not None:
            self.host.viewer.layers.remove(self.layer)
        self.host.rerun_soon()

    def _forget(self, event: Any) -> None:
        if event.value is self.layer:
            self.layer = None
            self.clear_button.setEnabled(self.taken[1] is not None)
            self.host.rerun_without_marks()
