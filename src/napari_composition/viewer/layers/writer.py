"""Writes a task's views into a viewer, one layer each, and keeps them up to date."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import ref

import napari
import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.notifications import show_error
from numpy.typing import NDArray

from ...pipeline.corrections import correctable
from ...pipeline.inputs import HINTS
from ...pipeline.views import Figure, Planes, View
from ...runs.reopen import SavedRun
from ...runs.result import Result
from ..sources.frame import Frame
from ..sources.source import find_frame
from . import arrange
from .content import CONTENTS, Content
from .drawing import (
    Drawing,
    draw,
    fitted,
    has_role,
    is_drawn_late,
    is_editable,
    label_colours,
    sketch,
    stack_view,
)
from .hint_layers import hints_layer, retire_hints
from .pyramids import Pyramid

if TYPE_CHECKING:
    from ..qt.worker import Worker

INPUT_STAGE = "images"


def show(result: Result, viewer: ViewerModel | None = None) -> list[Layer]:
    """Add the result's stage layers to a viewer, or update those of an earlier result.

    Without a viewer, the current one is used or a new one opens. Gives the layers in the order
    of the stages. Each has its stage's name in `metadata["stage"]`.
    """
    viewer = unwrapped(viewer or napari.current_viewer() or napari.Viewer())
    writer = LayerWriter(viewer, result.settings.task)
    if isinstance(result, SavedRun):
        writer.drop_all(result)
        retire_hints(viewer, result.images)
    frame = find_frame(viewer, result.images)
    layers = writer.write_input(frame)
    for stage, views in result.views.items():
        layers += [writer.write(stage, view, frame, result.values.by_name[stage]) for view in views]
    for layer in layers:
        if not has_role(CONTENTS[layer].view):
            _fill(layer)
    writer.drop_others(result)
    writer.note_run(result)
    if isinstance(result, SavedRun):
        for layer in layers:
            CONTENTS[layer].is_saved = (
                CONTENTS[layer].view.visible and not result.states_corrections
            )
        if any(hints := result.values.get(HINTS) or ()):
            layers.append(viewer.add_layer(hints_layer(frame, hints, is_saved=True)))
    return layers


def unwrapped(viewer: ViewerModel) -> ViewerModel:
    """napari hands plugins a proxy of the viewer, through which no layer `is` itself."""
    return getattr(viewer, "__wrapped__", viewer)


class LayerWriter:
    """Finds layers by their metadata, since users rename them."""

    def __init__(self, viewer: ViewerModel, task: str, background: "Worker | None" = None) -> None:
        self.viewer, self.task = viewer, task
        self.is_writing = False  # tells the writer's removals from the user's
        self._background = None if background is None else ref(background)
        arrange.guard_removals(viewer)

    def layers(self, name: str | None = None) -> list[Layer]:
        """The task's layers from the bottom up, or those of one view, edited ones included."""
        return [
            layer
            for layer in self.viewer.layers
            if layer in CONTENTS
            and layer.metadata.get("task") == self.task
            and name in (None, CONTENTS[layer].view.name)
        ]

    def find(self, name: str) -> Layer | None:
        """The layer that the next run writes this view into."""
        return next((each for each in self.layers(name) if "edited" not in each.metadata), None)

    @staticmethod
    def content(layer: Layer) -> Content:
        return CONTENTS[layer]

    def write_input(self, frame: Frame, drawing: Drawing | None = None) -> list[Layer]:
        """Bring the images into view: as one stack, unless a layer of the user's shows them."""
        stack, own = self.find(INPUT_STAGE), self.layers()
        is_other = any(CONTENTS[at].frame != frame for at in own if "edited" not in at.metadata)
        if frame.needs_stack:
            is_on_view = stack is not None and CONTENTS[stack].frame == frame
            shown = self.write(INPUT_STAGE, stack_view(frame), frame, None, drawing)
            if is_on_view:
                return [shown]
            for source in frame.sources:
                source.visible = False
            # In the place of one layer, the stack goes on at the image that the user was at.
            frame.go_to(self.viewer, frame.on_view(self.viewer) if len(frame.sources) == 1 else 0)
        else:
            shown = frame.sources[0]
            if (own and not is_other) or shown not in self.viewer.layers:
                return []
            if stack is not None:
                self.remove(stack)
            frame.go_to(self.viewer, frame.on_view(self.viewer))
        arrange.uncover(self.viewer, shown, [at for at in self.layers() if at is not shown])
        if frame.needs_stack or is_other:
            arrange.zoom_to(self.viewer, shown.extent.world[:, -2:])
        return [shown] if frame.needs_stack else []

    def write(
        self,
        stage: str,
        view: View,
        frame: Frame,
        token: Any,
        drawing: Drawing | None = None,
        is_repeat: bool = False,
    ) -> Layer:
        """Update the view's layer or add it. `drawing` is its `sketch`, if that is ready.

        Where a saved run is repeated unchanged, its masks stay, as painting on the new result.
        """
        layer = self.find(view.name)
        old = None if layer is None else CONTENTS[layer]
        is_moved = old is None or old.frame != frame
        is_current = old and old.token is token and _corrections(old.view) == _corrections(view)
        if layer is not None and old and is_current and not is_moved:
            if old.frame is not frame:  # equal images may have new names
                old.frame = frame
                _note_images(layer)
            return layer
        is_blank = is_drawn_late(view)
        if is_blank and has_role(view) and layer is not None and layer.visible:
            drawing, is_blank = draw(view, frame), False  # a brush may be on it
        drawing = drawing or sketch(view, frame)
        if layer is not None and old and old.is_saved and is_repeat and is_editable(view, frame):
            old.view, old.token, old.is_saved = view, token, False
            old.data, old.checksums = drawing.data, drawing.checksums
            return layer
        carried = _corrections(view)
        if layer is not None and (
            self._holds_work(layer, carried) or not _fits(layer, view, drawing)
        ):
            self._retire(layer, carried)
            layer = None
        content = Content(view, frame, token, is_blank, self._background)
        if is_editable(view, frame) and not is_blank:
            content.data, content.checksums = drawing.data, drawing.checksums
        if layer is None:
            layer = self._add(stage, content, drawing)
        else:
            CONTENTS[layer] = content
            if is_moved or not (is_blank and layer.visible):  # else it would flicker
                _update(layer, drawing, is_moved=is_moved)
        if layer.visible:
            _fill(layer)
        _note_images(layer)
        if getattr(old and old.view, "steps", None) != getattr(view, "steps", None):
            _show_last_round(self.viewer, layer)
        return layer

    def preview(self, name: str, frame: Frame, index: int, picture: NDArray) -> None:
        """Show one image's new picture ahead of the rest. The next `write` replaces it."""
        layer = self.find(name)
        if layer is None or not layer.visible or len(frame.images) == 1:
            return
        content = CONTENTS[layer]
        view = content.view
        if content.frame != frame or not isinstance(view, Planes) or self.is_painted(layer):
            return
        if content.data is not None and (
            layer.mode != "pan_zoom" or any(view.corrections[index:][:1])
        ):
            return  # the picture is without the user's corrections, and in the way of their brush
        content.token = object()
        content.view = replace(view, draw=lambda at: picture if at == index else view.draw(at))
        if content.data is not None:
            content.rewrite(layer.data, index, fitted(picture, view, frame.images[index]))
            layer.refresh()
        else:
            _update(layer, draw(content.view, frame, index), is_moved=False)

    def revise(self, view: Planes, changed: Iterable[int]) -> None:
        """Show other corrections on some images. The layer keeps its array, and so its undo."""
        if (layer := self.find(view.name)) is None:
            return
        content = CONTENTS[layer]
        content.view = view
        if content.data is None:
            _update(layer, sketch(view, content.frame), is_moved=False)
        elif layer.data.shape == content.data.shape:
            for index in changed:
                picture = fitted(view.draw(index), view, content.frame.images[index])
                content.rewrite(layer.data, index, picture)
            layer.refresh()

    def note_run(self, run: Result) -> None:
        """Painting on its layers corrects this run, also in a widget that opens later."""
        for view in correctable(run.views).values():
            if layer := self.find(view.name):
                CONTENTS[layer].run = run

    def is_painted(self, layer: Layer) -> bool:
        return CONTENTS[layer].is_painted(layer.data)

    def _holds_work(self, layer: Layer, carried: tuple) -> bool:
        """Whether it shows painting, or corrections other than those that are `carried` on."""
        view = CONTENTS[layer].view
        own = _corrections(view) if view.visible and has_role(view) else ()
        return self.is_painted(layer) or not set(own) <= {None, *carried}

    def drop_others(self, result: Result) -> None:
        """Take away the layers of an earlier run that would pass for this result's."""
        names = {INPUT_STAGE, *(view.name for views in result.views.values() for view in views)}
        for layer in self.layers():
            if CONTENTS[layer].view.name not in names and "edited" not in layer.metadata:
                self._retire(layer)

    def drop_all(self, run: SavedRun) -> None:
        """Make way for a saved run. What is as it was saved, or computed, is not kept."""
        for layer in self.layers():
            if "edited" not in layer.metadata:
                CONTENTS[layer].is_saved = False
                self._retire(layer, run.corrections)

    def take_on(self, layer: Layer, content: Content) -> None:
        """A copy of a layer that another writer made."""
        CONTENTS[layer] = content
        layer.name = content.view.name
        _lock(layer)
        content.frame.go_to(self.viewer, 0)
        self._watch(layer)

    def _watch(self, layer: Layer) -> None:
        layer.events.visible.connect(partial(_follow_visibility, ref(self.viewer)))

    def _retire(self, layer: Layer, carried: tuple = ()) -> None:
        if not self._holds_work(layer, carried):
            self.remove(layer)
            return
        layer.metadata["edited"] = True
        mark = "saved" if CONTENTS[layer].is_saved else "edited"
        layer.name, layer.visible = f"{layer.name} ({mark})", False
        CONTENTS[layer].let_go()

    def remove(self, layer: Layer) -> None:
        self.is_writing = True
        try:
            with arrange.keeping_zoom(self.viewer):
                self.viewer.layers.remove(layer)
        finally:
            self.is_writing = False

    def _add(self, stage: str, content: Content, drawing: Drawing) -> Layer:
        view, is_input = content.view, stage == INPUT_STAGE
        # The input is shown once the slider is in place, which spares reading other images.
        keywords: dict[str, Any] = {"name": view.name, "visible": view.visible and not is_input}
        keywords |= drawing.placing | drawing.extras
        is_result = isinstance(view, Planes) and view.visible and not is_input
        keywords["metadata"] = {"task": self.task, "stage": stage, "is_result": is_result}
        if drawing.kind in ("image", "labels"):
            keywords |= {"cache": False, "multiscale": isinstance(drawing.data, Pyramid)}
        if drawing.kind == "image":
            keywords["rgb"] = False
            if isinstance(view, Figure) and view.style.get("rgb"):  # keeps small print legible
                keywords["interpolation2d"] = "linear"
            if not keywords["visible"]:  # else napari would draw planes to find the limits
                keywords["contrast_limits"] = (0, 255 if drawing.data.dtype == np.uint8 else 1)
        # A style may name columns of the table, which blank marks lack.
        if drawing.kind in ("image", "labels") or view.visible:
            keywords |= _style(view)
        layer = Layer.create(content.data_for(drawing.data, view.visible), keywords, drawing.kind)
        self._watch(layer)
        CONTENTS[layer] = content
        _lock(layer)
        arrange.insert(
            self.viewer,
            layer,
            self._slot(view),
            select=view.visible and getattr(view, "kind", "") != "tracks",
        )
        return layer

    def _slot(self, view: View) -> int:
        """Main results lie over the hidden stages, and figures over everything."""
        ranks = {
            self.viewer.layers.index(layer): _rank(CONTENTS[layer].view)
            for layer in self.layers()
            if layer.metadata["stage"] != INPUT_STAGE
        }
        over = [index + 1 for index, rank in ranks.items() if rank <= _rank(view)]
        return max(over, default=min(ranks, default=len(self.viewer.layers)))


def _corrections(view: View) -> tuple:
    return getattr(view, "corrections", ())


def _rank(view: View) -> tuple[bool, bool]:
    return isinstance(view, Figure), view.visible


def _note_images(layer: Layer) -> None:
    view, images = CONTENTS[layer].view, CONTENTS[layer].frame.images
    layer.metadata["tip"] = view.tip
    layer.metadata["names"] = [item.name for item in images]
    if isinstance(view, Planes):
        layer.metadata["sizes"] = [
            (item.shape[-2] * view.zoom, item.shape[-1] * view.zoom) for item in images
        ]


def _lock(layer: Layer) -> None:
    """Offer no tool whose work a rerun would overwrite."""
    content = CONTENTS[layer]
    layer.editable = content.data is not None or getattr(content.view, "kind", "image") == "image"


def _style(view: View) -> dict[str, Any]:
    style = dict(view.style)
    if getattr(view, "kind", "") == "labels" and isinstance(style.get("colormap"), dict):
        style["colormap"] = label_colours(style["colormap"])
    return style


def _fits(layer: Layer, view: View, drawing: Drawing) -> bool:
    """Whether new data can go into the layer, whose axes and kind of pixel are fixed."""
    return (
        layer.ndim == len(drawing.placing["scale"])
        and type(layer).__name__.lower() == drawing.kind
        and layer.multiscale == isinstance(drawing.data, Pyramid)
        and getattr(layer, "rgb", False) == view.style.get("rgb", False)
        and (isinstance(view, Figure) or layer.data.dtype == drawing.data.dtype)
    )


def _update(layer: Layer, drawing: Drawing, *, is_moved: bool) -> None:
    layer.data = CONTENTS[layer].data_for(drawing.data, layer.visible)
    changes = dict(drawing.extras)
    if is_moved or not np.array_equal(layer.scale, drawing.placing["scale"]):
        changes |= drawing.placing
    view = CONTENTS[layer].view
    if drawing.extras:  # colours that come from the table follow it
        changes |= view.style
    elif is_moved and "contrast_limits" in view.style:
        changes["contrast_limits"] = view.style["contrast_limits"]
    for name, value in changes.items():
        setattr(layer, name, value)
    is_automatic = drawing.kind == "image" and "contrast_limits" not in view.style
    if is_automatic and not layer.rgb and (is_moved or isinstance(view, Figure)):
        layer.reset_contrast_limits()
    if is_moved and has_role(view):
        layer.editable = False  # which forgets the undo steps of other images
    _lock(layer)


def _fill(layer: Layer) -> None:
    """Draw a blank layer. A sheet of thousands of images takes long, so a widget's thread does."""
    content = CONTENTS[layer]
    if not content.is_blank:
        return

    view = content.view

    def write(drawing: Drawing) -> None:
        if CONTENTS[layer] is not content or not content.is_blank:
            return
        if content.view is not view:  # it has been corrected meanwhile
            _fill(layer)
            return
        content.is_blank = False
        if is_editable(view, content.frame):
            content.data, content.checksums = drawing.data, drawing.checksums
        _update(layer, drawing, is_moved=True)

    work = partial(draw, view, content.frame)
    if (background := content.background() if content.background else None) and background.is_open:
        background.submit(
            work, write, lambda error: show_error(f"Cannot draw {layer.name}: {error}")
        )
    else:
        write(work())


def _follow_visibility(viewer: ref[ViewerModel], event: Any) -> None:
    layer, content = event.source, CONTENTS[event.source]
    if layer.visible:
        _fill(layer)
    if content.rounds is not None:
        layer.data = content.data_for(content.rounds, layer.visible)
        layer.scale = layer.scale  # else napari does not measure a hidden layer again
        _show_last_round(viewer(), layer)


def _show_last_round(viewer: ViewerModel | None, layer: Layer) -> None:
    if viewer and layer.visible and (rounds := CONTENTS[layer].rounds) is not None:
        viewer.dims.set_point(-layer.ndim, len(rounds) - 1)
        viewer.dims.last_used = max(0, viewer.dims.ndim - 3)  # the arrow keys stay with the images
