"""The choice of template: a box on any layer, a sketch, another image or a file."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Shapes
from numpy.typing import NDArray
from qtpy.compat import isalive
from qtpy.QtWidgets import QFileDialog

from ...common.errors import InputError
from ...formats.intake import finest
from ...images.axes import axes_of, axes_within, lead_shape
from ...pipeline.values import Values
from ...viewer.inputs.marker import box_layer
from ...viewer.inputs.picker import Picker
from ...viewer.layers.writer import INPUT_STAGE
from ...viewer.qt.choices import ChoiceBox, follow_layers
from ...viewer.qt.parts import button, labelled, row
from ...viewer.running.script import Argument, Arguments, packed
from ...viewer.sources.frame import Frame
from ...viewer.sources.layer_reading import file_behind, guessed_axes
from ...viewer.sources.source import Source, input_layers
from .template import Template, as_template

Position = tuple[float, ...]  # in the viewer
_BOX_TIP = "Drag a box closely round one object. The latest box counts."
_SKETCH_TIP = "Draw the object's outline at about its size, then press Run."


class TemplatePicker(Picker):
    def add_controls(self) -> None:
        host, self._viewer = self.host, self.host.viewer
        self._given: dict[Any, str] = {}  # a file or a template, and its name
        self.box = ChoiceBox(
            "A Shapes layer with a box, a Labels layer with a sketch, or an image.",
            "Draw a box, sketch, or choose a layer",
        )
        self.draw_button = button("Draw a box", _BOX_TIP, lambda: host.show_input(self._add_box))
        self.sketch_button = button("Sketch", _SKETCH_TIP, lambda: host.show_input(self._add_pad))
        file = button("File…", "Use an image file as the template.", self._ask_for_file)
        host.tools.addLayout(labelled("Template", self.box))
        host.tools.addLayout(row(self.draw_button, self.sketch_button, file))
        self._viewer.dims.events.point.connect(self._painted)  # another plane has other strokes
        self.box.activated.connect(host.rerun_soon)
        follow_layers(self._viewer, self._refresh)

    def give(self, name: str, source: Path | Template) -> None:
        self._given = {source: name}
        self._refresh()
        self.box.choose(source)
        self.host.check_soon()

    def reader(self) -> Callable[[Frame], Template]:
        read = self._chosen()
        return lambda _: read()

    def take(self, inputs: Values, source: Source) -> None:
        self.give("That of the run", inputs[self.input])

    def arguments(self, inputs: Values) -> Arguments:
        array = packed(inputs[self.input].pixels)
        return {"template": Argument(f"template = {array.code}", array.imports)}

    def _chosen(self) -> Callable[[], Template]:
        choice = self.box.choice
        if choice is None:
            raise InputError("Choose a template first: draw a box, sketch it, or pick an image.")
        if isinstance(choice, Shapes):
            return self._boxed(choice)
        if isinstance(choice, Labels):
            return partial(as_template, _strokes(choice, self._viewer))
        if isinstance(choice, Image):
            return partial(_whole, choice, self._axes_for(choice))
        return partial(as_template, choice, axes=(self.host.picker.source or Source()).axes)

    def _boxed(self, shapes: Shapes) -> Callable[[], Template]:
        """The last shape's bounds, in the topmost visible image under it."""
        if not len(shapes.data):
            raise InputError(f"The layer {shapes.name} holds no box. {_BOX_TIP}")
        world = [shapes.data_to_world(corner) for corner in shapes.data[-1]]
        world = [(*self._viewer.dims.point[: -shapes.ndim], *corner) for corner in world]
        stack = self.host.session.writer.find(INPUT_STAGE)
        images = [
            at for at in self._viewer.layers if at is stack or at in input_layers(self._viewer)
        ]
        for layer in sorted(images, key=lambda at: at.visible)[::-1]:
            corners = np.array([layer.world_to_data(corner) for corner in world])
            box = np.concatenate([corners[:, -2:].min(0), corners[:, -2:].max(0)]) + 0.5
            shape = layer.level_shapes[0][: layer.ndim]
            if (box[:2] < shape[-2:]).all() and (box[2:] > 0).all():
                known = self.host.session.writer.content(layer).frame if layer is stack else None
                source = Source((layer,), axes=self._axes_for(layer))
                return partial(_cut, known, source, world[0], box.tolist())
        raise InputError("The box lies on no image.")

    def _refresh(self) -> None:
        chosen = self.box.choice
        layers = [at for at in self._viewer.layers if _can_be_template(at)]
        for layer in layers:
            if isinstance(layer, Shapes):
                layer.events.data.connect(self._redrawn)
            elif isinstance(layer, Labels):
                layer.events.paint.connect(self._painted)
        names = {layer: layer.name for layer in layers} | self._given
        if chosen not in names:
            chosen = next((at for at in layers[::-1] if isinstance(at, Shapes)), None)
        is_other = chosen is not self.box.choice
        self.box.offer(names, chosen)
        if is_other:
            self.host.check_soon()

    def _painted(self) -> None:
        if isalive(self) and isinstance(self.box.choice, Labels):
            self.host.check_soon()

    def _axes_for(self, layer: Image) -> str | None:
        """Those that the user chose for the images, as far as this layer has them."""
        axes = (self.host.picker.source or Source()).axes
        return axes and axes_within(axes, finest(layer.data).shape)

    def _redrawn(self, event: Any) -> None:
        if event.source is self.box.choice and event.action in ("added", "changed"):
            self.host.run_on_mark()

    def _add_box(self, frame: Frame) -> None:
        self._hand_over(box_layer("template box", frame), "add_rectangle", _BOX_TIP)

    def _add_pad(self, frame: Frame) -> None:
        placing = frame.geometry.plane().keywords()
        layer = Labels(np.zeros(frame.size, np.uint8), name="sketch", opacity=1, **placing)
        layer.brush_size = max(2, max(frame.size) // 200)
        self._hand_over(layer, "paint", _SKETCH_TIP)

    def _hand_over(self, layer: Layer, mode: str, tip: str) -> None:
        self._viewer.add_layer(layer)
        layer.mode = mode
        self.box.choose(layer)
        self.host.status.say(tip)
        self.host.check_soon()

    def _ask_for_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self.box, "Choose the template")[0]:
            self.give(Path(name).name, Path(name))
            self.host.rerun_soon()


def _can_be_template(layer: Layer) -> bool:
    return isinstance(layer, Shapes | Labels | Image) and "stage" not in layer.metadata


def _cut(frame: Frame | None, source: Source, corner: Position, box: list[float]) -> Template:
    if frame is None and (frame := source.read()).needs_stack:
        # The box was drawn on the layer as napari shows it, which is not how it is read.
        return as_template(_plane_at(source.layers[0], corner), box)
    return as_template(frame.images[frame.locate(corner)[0]], box)


def _whole(layer: Image, axes: str | None) -> Template:
    data = finest(layer.data)
    letters = axes_of(data.shape, axes or guessed_axes(layer), layer.name)
    if math.prod(lead_shape(data.shape, letters)) > 1:
        raise InputError(f"{layer.name} is a stack. Draw a box on the plane that you mean.")
    path = file_behind(layer)
    return as_template(path, axes=axes) if path else as_template(data, axes=letters)


def _plane_at(layer: Image | Labels, position: Position) -> NDArray:
    data, place = finest(layer.data), np.rint(layer.world_to_data(position)[:-2]).astype(int)
    return np.asarray(data[tuple(place.clip(0, np.array(data.shape[: len(place)], int) - 1))])


def _strokes(layer: Labels, viewer: ViewerModel) -> NDArray[np.bool_]:
    """Those on view."""
    strokes = _plane_at(layer, viewer.dims.point) > 0
    if not strokes.any():
        raise InputError(f"The layer {layer.name} is empty here. {_SKETCH_TIP}")
    return strokes
