"""Writes a task's views into a viewer, one layer each, and keeps them up to date."""

import zlib
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import napari
import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from numpy.typing import NDArray

from ..core.result import Result
from ..core.views import Figure, Planes, View
from . import arrange
from .drawing import Drawing, draw, fitted, is_editable, label_colours, sketch, stack_view
from .frame import Frame
from .sources import find_frame

INPUT_STAGE = "images"


@dataclass
class Content:
    """What was last written into a layer."""

    view: View
    frame: Frame
    token: Any  # the stage's value: while it is the same object, the layer is up to date
    is_blank: bool
    checksums: list[int]  # of each editable plane, to notice the user's painting


# Kept out of the layers' metadata, which napari copies and other plugins save.
_CONTENTS: WeakKeyDictionary[Layer, Content] = WeakKeyDictionary()


def show(result: Result, viewer: ViewerModel | None = None) -> list[Layer]:
    """Add the result's stage layers to a viewer, or update those of an earlier result.

    Without a viewer, the current one is used or a new one opens. Gives the layers in the order
    of the stages. Each has its stage's name in `metadata["stage"]`.
    """
    viewer = unwrapped(viewer or napari.current_viewer() or napari.Viewer())
    writer, frame = LayerWriter(viewer, result.settings.task), find_frame(viewer, result.images)
    layers = writer.write_input(frame)
    for stage, views in result.views.items():
        layers += [writer.write(stage, view, frame, result.values[stage]) for view in views]
    for layer in layers:
        _fill(layer)
    writer.bring_forward()
    return layers


def unwrapped(viewer: ViewerModel) -> ViewerModel:
    """napari hands plugins a proxy of the viewer, through which no layer `is` itself."""
    return getattr(viewer, "__wrapped__", viewer)


class LayerWriter:
    """Finds layers by their metadata, since users rename them."""

    def __init__(self, viewer: ViewerModel, task: str) -> None:
        self.viewer, self.task = viewer, task

    def layers(self, name: str | None = None) -> list[Layer]:
        """The task's layers from the bottom up, or those of one view, edited ones included."""
        return [
            layer
            for layer in self.viewer.layers
            if layer in _CONTENTS
            and layer.metadata.get("task") == self.task
            and name in (None, _CONTENTS[layer].view.name)
        ]

    def find(self, name: str) -> Layer | None:
        """The layer that the next run writes this view into."""
        return next((each for each in self.layers(name) if "edited" not in each.metadata), None)

    @staticmethod
    def content(layer: Layer) -> Content:
        return _CONTENTS[layer]

    def write_input(self, frame: Frame) -> list[Layer]:
        """Bring the images into view: as one stack, unless a layer of the user's shows them."""
        stack, own = self.find(INPUT_STAGE), self.layers()
        is_other = any(_CONTENTS[at].frame != frame for at in own if "edited" not in at.metadata)
        if frame.needs_stack:
            if stack is not None and _CONTENTS[stack].frame == frame:
                return [stack]
            shown = self.write(INPUT_STAGE, stack_view(frame), frame, None)
            for source in frame.sources:
                source.visible = False
            frame.go_to(self.viewer, 0)
        else:
            shown = frame.sources[0]
            if (own and not is_other) or shown not in self.viewer.layers:
                return []
            if stack is not None:
                self.viewer.layers.remove(stack)
            frame.go_to(self.viewer, frame.on_view(self.viewer))
        arrange.uncover(self.viewer, shown, [at for at in self.layers() if at is not shown])
        if frame.needs_stack or is_other:
            arrange.zoom_to(self.viewer, shown)
        return [shown] if frame.needs_stack else []

    def write(
        self, stage: str, view: View, frame: Frame, token: Any, drawing: Drawing | None = None
    ) -> Layer:
        """Update the view's layer or add it. `drawing` is its `sketch`, if that is ready."""
        layer = self.find(view.name)
        old = None if layer is None else _CONTENTS[layer]
        if layer is not None and old and old.token is token and old.frame == frame:
            return layer
        drawing = drawing or sketch(view, frame)
        if layer is not None and self.is_painted(layer):
            layer.metadata["edited"] = True
            layer.name, layer.visible, layer = f"{layer.name} (edited)", False, None
        elif layer is not None and not _fits(layer, view, drawing):
            with arrange.keeping_zoom(self.viewer):
                self.viewer.layers.remove(layer)
            layer = None
        is_new = layer is None
        if layer is None:
            layer = self._add(stage, view, drawing)
        is_blank = not (isinstance(view, Planes) or view.visible)
        _CONTENTS[layer] = Content(view, frame, token, is_blank, _checksums(view, frame, drawing))
        if not is_new:
            _update(layer, drawing, is_moved=old is None or old.frame != frame)
        if layer.visible:
            _fill(layer)
        layer.metadata["names"] = [item.name for item in frame.images]
        if isinstance(view, Planes):
            layer.metadata["sizes"] = [
                (item.shape[0] * view.zoom, item.shape[1] * view.zoom) for item in frame.images
            ]
            layer.editable = is_editable(view) or view.kind != "labels"
            if view.steps and (is_new or getattr(old and old.view, "steps", 0) != view.steps):
                dims = self.viewer.dims
                dims.set_point(-layer.ndim, view.steps - 1)
                dims.last_used = max(0, dims.ndim - 3)  # the arrow keys stay with the images
        return layer

    def preview(self, name: str, frame: Frame, index: int, picture: NDArray) -> None:
        """Show one image's new picture ahead of the rest. The next `write` replaces it."""
        if (layer := self.find(name)) is None:
            return
        content = _CONTENTS[layer]
        if content.frame != frame or not isinstance(view := content.view, Planes):
            return
        if not is_editable(view):
            ahead = replace(view, draw=lambda at: picture if at == index else view.draw(at))
            content.token = object()
            layer.data = draw(ahead, frame, index).data
        elif not self.is_painted(layer):
            plane = frame.crop(layer.data, index)
            plane[:] = fitted(picture, view, frame.images[index])
            content.token, content.checksums[index] = object(), _checksum(plane)
            layer.refresh()

    def is_painted(self, layer: Layer) -> bool:
        content = _CONTENTS[layer]
        if not content.checksums:
            return False
        return layer.data.shape != (*content.frame.lead, *content.frame.size) or any(
            _checksum(content.frame.crop(layer.data, index)) != checksum
            for index, checksum in enumerate(content.checksums)
        )

    def bring_forward(self) -> None:
        """Lift the main results over the hidden stages, and figures over everything."""
        own = [layer for layer in self.layers() if layer.metadata["stage"] != INPUT_STAGE]
        views = {layer: _CONTENTS[layer].view for layer in own}
        ranked = sorted(own, key=lambda at: (isinstance(views[at], Figure), views[at].visible))
        active = self.viewer.layers.selection.active
        arrange.reorder(self.viewer, ranked)
        if active in own and not views[active].visible:
            active = next((layer for layer in reversed(ranked) if views[layer].visible), active)
        if active is not None:
            self.viewer.layers.selection.active = active

    def _add(self, stage: str, view: View, drawing: Drawing) -> Layer:
        keywords = {"name": view.name, "visible": view.visible, **drawing.placing, **drawing.extras}
        is_result = isinstance(view, Planes) and view.visible and stage != INPUT_STAGE
        keywords["metadata"] = {"task": self.task, "stage": stage, "is_result": is_result}
        if drawing.kind in ("image", "labels"):
            keywords |= {"cache": False, "multiscale": False}
        if drawing.kind == "image":
            keywords["rgb"] = False
            if isinstance(view, Figure) and view.style.get("rgb"):  # keeps small print legible
                keywords["interpolation2d"] = "linear"
            if not view.visible:  # else napari would draw planes to find the limits
                keywords["contrast_limits"] = (0, 255 if drawing.data.dtype == np.uint8 else 1)
        # A style may name columns of the table, which blank marks lack.
        if drawing.kind in ("image", "labels") or view.visible:
            keywords |= _style(view)
        layer = Layer.create(drawing.data, keywords, drawing.kind)
        layer.events.visible.connect(_fill_when_shown)
        active = self.viewer.layers.selection.active
        with arrange.keeping_zoom(self.viewer):
            self.viewer.add_layer(layer)
        if active is not None and active.mode != "pan_zoom":  # the user is painting or marking
            self.viewer.layers.selection.active = active
        return layer


def _style(view: View) -> dict[str, Any]:
    style = dict(view.style)
    if getattr(view, "kind", "") == "labels" and isinstance(style.get("colormap"), dict):
        style["colormap"] = label_colours(style["colormap"])
    return style


def _fits(layer: Layer, view: View, drawing: Drawing) -> bool:
    """Whether new data can go into the layer, whose axes and kind of pixel are fixed."""
    return (
        layer.ndim == len(drawing.placing["scale"])
        and getattr(layer, "rgb", False) == view.style.get("rgb", False)
        and (isinstance(view, Figure) or layer.data.dtype == drawing.data.dtype)
    )


def _update(layer: Layer, drawing: Drawing, *, is_moved: bool) -> None:
    layer.data = drawing.data
    changes = dict(drawing.extras)
    if is_moved or not np.array_equal(layer.scale, drawing.placing["scale"]):
        changes |= drawing.placing
    view = _CONTENTS[layer].view
    if drawing.extras:  # colours that come from the table follow it
        changes |= view.style
    elif is_moved and "contrast_limits" in view.style:
        changes["contrast_limits"] = view.style["contrast_limits"]
    for name, value in changes.items():
        setattr(layer, name, value)
    is_automatic = drawing.kind == "image" and "contrast_limits" not in view.style
    if is_automatic and not layer.rgb and (is_moved or isinstance(view, Figure)):
        layer.reset_contrast_limits()


def _fill(layer: Layer) -> None:
    if (content := _CONTENTS[layer]).is_blank:
        content.is_blank = False
        _update(layer, draw(content.view, content.frame), is_moved=True)


def _fill_when_shown(event: Any) -> None:
    if event.source.visible:
        _fill(event.source)


def _checksums(view: View, frame: Frame, drawing: Drawing) -> list[int]:
    count = len(frame.images) if is_editable(view) else 0
    return [_checksum(frame.crop(drawing.data, index)) for index in range(count)]


def _checksum(plane: NDArray) -> int:
    return zlib.crc32(np.ascontiguousarray(plane).data)
