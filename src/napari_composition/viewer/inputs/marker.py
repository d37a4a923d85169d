"""A button that lets the user mark one point or rectangle on an image."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Layer
from numpy.typing import NDArray

from ..layers.frame import Frame
from ..panels.parts import button, row
from ..task_widget import TaskWidget


class Mark(NamedTuple):
    image: int
    corners: NDArray  # (n, 2): rows and columns in that image


class Marker:
    """The latest mark counts. `make` gives an empty layer for a frame, and the mode that draws."""

    def __init__(
        self, owner: TaskWidget, text: str, tip: str, make: Callable[..., tuple[Layer, str]]
    ) -> None:
        self._owner, self._tip, self._make = owner, tip, make
        self.layer: Any = None
        self._frame: Frame | None = None
        self._mode = ""
        self.start_button = button(text, tip, lambda: owner.show_input(self._start))
        self.clear_button = button("Clear", "Remove the mark, and estimate again.", self._clear)
        self.clear_button.setEnabled(False)
        owner.tools.addLayout(row(self.start_button, self.clear_button))
        owner.viewer.layers.events.removed.connect(self._forget)
        owner.session.finished.connect(self._lift)

    def reader(self) -> Callable[[Frame], Mark | None]:
        """A function for any thread. A mark means nothing on other images than its own."""
        own = self._frame
        if own is None or self.layer is None or not len(self.layer.data):
            return lambda _: None
        corners = np.atleast_2d(self.layer.data[-1])
        mark = Mark(own.locate(self.layer.data_to_world(corners[0]))[0], corners[:, -2:].copy())
        return lambda frame: mark if frame.images == own.images else None

    def _start(self, frame: Frame) -> None:
        viewer = self._owner.viewer
        if self.layer is None or frame != self._frame:
            if self.layer is not None:  # the user's marks on other images stay where they are
                self.layer.events.data.disconnect(self._changed)
            placing = {"ndim": len(frame.lead) + 2, **frame.geometry.keywords()}
            (self.layer, self._mode), self._frame = self._make(frame, **placing), frame
            self.layer.events.data.connect(self._changed)
            viewer.add_layer(self.layer)
        self._lift()
        viewer.layers.selection.active = self.layer
        self.layer.visible, self.layer.mode = True, self._mode
        self.clear_button.setEnabled(True)
        self._owner.status.say(self._tip)

    def _lift(self) -> None:
        layers = self._owner.viewer.layers
        if self.layer is not None and self.layer is not layers[-1]:
            layers.move(layers.index(self.layer), len(layers))

    def _changed(self, event: Any) -> None:
        if event.action in ("added", "changed", "removed"):
            self._owner.rerun_soon()

    def _clear(self) -> None:
        self._owner.viewer.layers.remove(self.layer)

    def _forget(self, event: Any) -> None:
        if event.value is self.layer:
            self.layer = None
            self.clear_button.setEnabled(False)
            self._owner.rerun_without_marks()
