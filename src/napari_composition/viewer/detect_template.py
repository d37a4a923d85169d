"""The choice of template: a box on any layer, a sketch, another image or a file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes
from numpy.typing import NDArray
from qtpy.QtWidgets import QComboBox, QFileDialog, QLabel, QWidget

from ..core.errors import InputError
from ..recognise.detect.template import Template, as_template
from .frame import Frame
from .layers import INPUT_STAGE
from .parts import button, column, ignore_wheel, row, set_tip
from .sources import input_layers, layer_images
from .task_widget import TaskWidget

_BOX_TIP = "Drag a box closely round one object. The latest box counts."
_SKETCH_TIP = "Draw the object's outline at about its size, then press Run."


class TemplatePicker(QWidget):
    def __init__(self, owner: TaskWidget) -> None:
        super().__init__()
        self._owner, self._viewer = owner, owner.viewer
        self._choices: list[Any] = []
        self._given: tuple[str, Any] | None = None  # a name, and a file or a template
        self.box = QComboBox()
        self.box.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.box.setPlaceholderText("Draw a box, sketch, or choose a layer")
        set_tip(self.box, "A Shapes layer with a box, a Labels layer with a sketch, or an image.")
        ignore_wheel(self.box)
        self.draw_button = button("Draw a box", _BOX_TIP, lambda: owner.show_input(self._add_box))
        self.sketch_button = button("Sketch", _SKETCH_TIP, lambda: owner.show_input(self._add_pad))
        file = button("File…", "Use an image file as the template.", self._ask_for_file)
        first = row(QLabel("Template"), self.box)
        first.setStretch(1, 1)
        column(first, row(self.draw_button, self.sketch_button, file), parent=self)
        self.box.activated.connect(lambda _: owner.rerun_soon())
        events = self._viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._refresh)
        self._refresh()

    @property
    def choice(self) -> Any:
        return self._choices[self.box.currentIndex()] if self.box.currentIndex() >= 0 else None

    def choose(self, choice: Any) -> None:
        self.box.setCurrentIndex(self._choices.index(choice))

    def give(self, name: str, source: Path | Template) -> None:
        self._given = name, source
        self._refresh()
        self.choose(source)

    def reader(self) -> Callable[[], Template]:
        """A function for any thread, which gives the template as it is now."""
        choice = self.choice
        if choice is None:
            raise InputError("Choose a template first: draw a box, sketch it, or pick an image.")
        if isinstance(choice, Shapes):
            return self._boxed(choice)
        if isinstance(choice, Labels):
            return partial(as_template, _strokes(choice, self._viewer))
        if isinstance(choice, Image):
            return lambda: as_template(_only_image(choice))
        return partial(as_template, choice)

    def _boxed(self, shapes: Shapes) -> Callable[[], Template]:
        """The last shape's bounds, in the topmost visible image under it."""
        if not len(shapes.data):
            raise InputError(f"The layer {shapes.name} holds no box. {_BOX_TIP}")
        world = [shapes.data_to_world(corner) for corner in shapes.data[-1]]
        world = [(*self._viewer.dims.point[: -shapes.ndim], *corner) for corner in world]
        stack = self._owner.session.writer.find(INPUT_STAGE)
        images = [
            at for at in self._viewer.layers if at is stack or at in input_layers(self._viewer)
        ]
        for layer in sorted(images, key=lambda at: at.visible)[::-1]:
            corners = np.array([layer.world_to_data(corner) for corner in world])
            box = np.concatenate([corners[:, -2:].min(0), corners[:, -2:].max(0)]) + 0.5
            shape = layer.level_shapes[0][: layer.ndim]
            if (box[:2] < shape[-2:]).all() and (box[2:] > 0).all():
                place = np.rint(corners[0, :-2]).astype(int)
                index = int(np.ravel_multi_index(place, shape[:-2], "clip")) if len(place) else 0
                known = self._owner.session.writer.content(layer).frame if layer is stack else None
                return partial(_cut, known, layer, index, box.tolist())
        raise InputError("The box lies on no image.")

    def _refresh(self) -> None:
        chosen = self.choice
        layers = [at for at in self._viewer.layers if _can_be_template(at)]
        named = [(layer.name, layer) for layer in layers] + ([self._given] if self._given else [])
        for layer in layers:
            if isinstance(layer, Shapes):
                layer.events.data.connect(self._redrawn)
        self._choices = [choice for _, choice in named]
        self.box.clear()
        self.box.addItems([name for name, _ in named])
        if chosen not in self._choices:
            chosen = next((at for at in layers[::-1] if isinstance(at, Shapes)), None)
        self.box.setCurrentIndex(-1 if chosen is None else self._choices.index(chosen))

    def _redrawn(self, event: Any) -> None:
        if event.source is self.choice and event.action in ("added", "changed"):
            self._owner.run_on_mark()

    def _add_box(self, frame: Frame) -> None:
        style = {"face_color": "transparent", "edge_color": "yellow"}
        layer = Shapes(
            name="template box",
            ndim=len(frame.lead) + 2,
            edge_width=max(frame.size) / 300,
            **style,
            **frame.geometry.keywords(),
        )
        self._hand_over(layer, "add_rectangle", _BOX_TIP)

    def _add_pad(self, frame: Frame) -> None:
        placing = frame.geometry.plane().keywords()
        layer = Labels(np.zeros(frame.size, np.uint8), name="sketch", opacity=1, **placing)
        layer.brush_size = max(2, max(frame.size) // 200)
        self._hand_over(layer, "paint", _SKETCH_TIP)

    def _hand_over(self, layer: Layer, mode: str, tip: str) -> None:
        self._viewer.add_layer(layer)
        layer.mode = mode
        self.choose(layer)
        self._owner.status.say(tip)

    def _ask_for_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Choose the template")[0]:
            self.give(Path(name).name, Path(name))
            self._owner.rerun_soon()


def _can_be_template(layer: Layer) -> bool:
    return isinstance(layer, Shapes | Labels | Image) and "stage" not in layer.metadata


def _cut(frame: Frame | None, layer: Image, index: int, box: list[float]) -> Template:
    images = frame.images if frame else layer_images(layer)
    return as_template(images[min(index, len(images) - 1)], box)  # planes may be channels


def _only_image(layer: Image) -> Any:
    data = layer.data[0] if layer.multiscale else layer.data
    if layer.ndim > 2 and np.prod(data.shape[: layer.ndim - 2]) > 1:
        raise InputError(f"{layer.name} is a stack. Draw a box on the plane that you mean.")
    return np.asarray(data)


def _strokes(layer: Labels, viewer: ViewerModel) -> NDArray[np.bool_]:
    """Those on view."""
    data = layer.data[0] if layer.multiscale else layer.data
    place = np.rint(layer.world_to_data(viewer.dims.point)[:-2]).astype(int)
    strokes = np.asarray(data[tuple(place.clip(0, np.array(data.shape[:-2], int) - 1))]) > 0
    if not strokes.any():
        raise InputError(f"The layer {layer.name} is empty here. {_SKETCH_TIP}")
    return strokes
