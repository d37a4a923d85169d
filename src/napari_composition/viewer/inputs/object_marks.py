"""The tools with which the user shows examples and false objects."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels, Points, Shapes
from numpy.typing import NDArray
from qtpy.compat import isalive
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QLabel
from scipy import ndimage

from ...images.sparse_labels import SparseLabels
from ..layers.object_marks import (
    NAMES,
    SHEETS,
    Marks,
    Role,
    Sheet,
    as_labels,
    marked_images,
    marks_layer,
    marks_reader,
    outlines_and_clicks,
)
from ..layers.strokes import announce_undoing
from ..panels.host import Host
from ..qt.parts import button, row
from ..sources.frame import Frame

_TOOLS: dict[Role, tuple[str, str]] = {
    "clicks": ("Click", "Click on a few of the objects that you mean."),
    "outlines": ("Outline", "Drag once round an object. The line closes and fills by itself."),
    "negatives": ("Reject", "Click on a false object. It goes, and so do its likes."),
}
_MODES = {Points: "add", Labels: "paint", Shapes: "add_polygon_lasso"}
_LEAST_CORNERS = 3


class ObjectMarks(QObject):
    """Marks belong to images, so they follow those into another collection.

    `changes` counts the user's edits. `tools` has a button under each role, and `row` all buttons.
    """

    def __init__(self, host: Host, parent: QObject) -> None:
        super().__init__(parent)
        self._host, self._viewer = host, host.viewer
        self._frame: Frame | None = None  # of the images that the tools work on
        self._undoing: list[tuple[Any, Callable[[], None]]] = []  # each with its layer
        self._last: dict[Any, Any] = {}  # each layer, and its points before the next change
        self._is_own_edit = False
        self.changes = 0
        self.tools = {
            role: button(text, tip, partial(self._take_tool, role), checkable=True)
            for role, (text, tip) in _TOOLS.items()
        }
        self.undo_button = button("Undo", "Take back the last mark, or Clear.", self.undo)
        self.clear_button = button("Clear", "Remove all marks from these images.", self.clear)
        buttons = (*self.tools.values(), self.undo_button, self.clear_button)
        self.row = row(QLabel("Examples"), *buttons)
        self.row.setSpacing(4)
        for each in buttons:  # else they would widen the dock
            each.setMinimumWidth(each.fontMetrics().horizontalAdvance(each.text()) + 10)
        host.session.finished.connect(self._follow_run)
        host.picker.changed.connect(self._look_away)
        self._viewer.layers.events.removed.connect(self._forget)
        self._viewer.layers.selection.events.active.connect(self._follow)
        for layer in self._layers():
            self._listen(layer)
        self._follow()

    def layer(self, role: Role) -> Any:
        """The one that the role's tool draws on, if it has been made."""
        last = next(reversed(self._layers(role)), None)
        return last if last is not None and SHEETS[last].frame == self._frame else None

    def reader(self, *, are_false: bool) -> Callable[[Frame], list[NDArray | None]]:
        """A function for any thread, which gives the labels of each image."""
        outlines = marks_reader([] if are_false else self._layers("outlines"))
        clicks = marks_reader(self._layers("negatives" if are_false else "clicks"))
        return lambda frame: list(
            map(as_labels, outlines(frame), clicks(frame), [item.shape for item in frame.images])
        )

    def take(self, frame: Frame, labels: Sequence[NDArray | None], *, are_false: bool) -> None:
        """Show the marks of a run that was made elsewhere. Earlier ones stay, but steer no more."""
        if are_false:
            given: dict[Role, Sequence[Marks]] = {"negatives": list(map(_centres, labels))}
        else:
            outlines, clicks = zip(*map(outlines_and_clicks, labels), strict=True)
            given = {"outlines": outlines, "clicks": clicks}
        self._frame, keys = frame, {item.key for item in frame.images}
        for role, marks in given.items():
            for layer in self._layers(role):
                layer.visible = False
                if not keys.isdisjoint(item.key for item in SHEETS[layer].frame.images):
                    del SHEETS[layer]
                    layer.name = f"{NAMES[role]} (earlier)"
            if any(own is not None for own in marks):
                self._add(role, frame, marks)
        self._follow()

    def undo(self) -> None:
        if self._undoing:
            self._edit(self._undoing.pop()[1])

    def clear(self) -> None:
        layers = [layer for role in NAMES if (layer := self.layer(role)) is not None]
        before = [(layer, layer.data) for layer in layers]
        blank = [(at, marks_layer(SHEETS[at].role, SHEETS[at].frame).data) for at in layers]
        if layers:
            # A Labels layer forgets its strokes when it is given new data.
            self._undoing = [step for step in self._undoing if isinstance(step[0], Points | Shapes)]
            self._undoing.append((None, partial(_set_data, before)))
            self._edit(partial(_set_data, blank))

    def put_tool_down(self) -> None:
        for layer in self._layers():
            layer.mode = "pan_zoom"

    def _layers(self, role: Role | None = None) -> list[Any]:
        own = [at for at in self._viewer.layers if at in SHEETS and role in (None, SHEETS[at].role)]
        return sorted(own, key=lambda layer: SHEETS[layer].serial)

    def _tool(self) -> Role | None:
        active = self._viewer.layers.selection.active
        is_drawing = active in SHEETS and active.mode in _MODES.values() if active else False
        return SHEETS[active].role if is_drawing else None

    def _take_tool(self, role: Role) -> None:
        """A second click on the same button puts the tool down."""
        if self._tool() == role:
            self.put_tool_down()
        else:
            self._host.show_input(partial(self._hand_over, role))
        self._follow()

    def _hand_over(self, role: Role, frame: Frame) -> None:
        self.put_tool_down()
        self._line_up(frame)
        if (layer := self.layer(role)) is None:
            layer = self._add(role, frame, ())
        self._viewer.layers.selection.active = layer
        layer.visible, layer.mode = True, _MODES[type(layer)]
        self._host.status.say(f"{_TOOLS[role][1]} Hold the space bar to pan.")
        self._follow()

    def _line_up(self, frame: Frame) -> None:
        """Keep the marks on top of these images, in new layers if the old ones do not fit."""
        self._frame, layers = frame, self._viewer.layers
        keys = {item.key for item in frame.images}
        for role in NAMES:
            if not (own := self._layers(role)):
                continue
            layer, old = own[-1], SHEETS[own[-1]]
            if old.frame.images == frame.images and old.frame.lead == frame.lead:
                if old.frame != frame:
                    for name, value in frame.geometry.keywords().items():
                        setattr(layer, name, value)
                SHEETS[layer] = Sheet(role, frame, old.serial)
                if layer.metadata.pop("is_set_aside", False):
                    layer.visible = True
                if isinstance(layer, Points) and layer.mode == "add":
                    layer.selected_data = set()  # napari's highlight would hide the last mark
                above = list(layers)[layers.index(layer) + 1 :]
                if not all(at in SHEETS or isinstance(at, Points) for at in above):
                    layers.move(layers.index(layer), len(layers))
                continue
            marks = marks_reader(own)(frame)
            for layer in own:
                layer.visible, layer.metadata["is_set_aside"] = False, True
            if any(each is not None for each in marks):
                for layer in own:
                    if all(item.key in keys for item in marked_images(layer)):  # nothing is lost
                        del SHEETS[layer]
                        layers.remove(layer)
                self._add(role, frame, marks)
        self._follow()

    def _add(self, role: Role, frame: Frame, marks: Sequence[Marks]) -> Any:
        layer = self._viewer.add_layer(marks_layer(role, frame, marks))
        self._listen(layer)
        return layer

    def _listen(self, layer: Any) -> None:
        layer.events.mode.connect(self._follow)
        self._last[layer] = None if isinstance(layer, Labels) else layer.data.copy()
        if not isinstance(layer, Labels):
            layer.events.data.connect(self._clicked)
            return
        announce_undoing(layer)
        layer.events.paint.connect(self._painted)
        if _fill_outline not in layer.mouse_drag_callbacks:
            layer.mouse_drag_callbacks.insert(0, _fill_outline)

    def _is_users(self, layer: Any) -> bool:
        # A script may hold on to a widget that has been closed.
        return isalive(self) and layer in SHEETS and not self._is_own_edit

    def _clicked(self, event: Any) -> None:
        layer = event.source
        if event.action in ("added", "changed", "removed") and layer in self._last:
            before, self._last[layer] = self._last[layer], layer.data.copy()
            if self._is_users(layer):
                self._undoing.append((layer, partial(_set_data, [(layer, before)])))
                self._announce()

    def _painted(self, event: Any) -> None:
        if not self._is_users(layer := event.source):
            return
        if event.value:
            self._undoing.append((layer, layer.undo))
        if event.value and layer.mode in ("paint", "polygon"):
            frame = SHEETS[layer].frame
            on_view = frame.crop(layer.data, frame.on_view(self._viewer))
            layer.selected_label = max(layer.selected_label, int(on_view.max())) + 1
        self._announce()

    def _edit(self, change: Callable[[], None]) -> None:
        self._is_own_edit = True
        try:
            change()
        finally:
            self._is_own_edit = False
        self._announce()

    def _announce(self) -> None:
        self.changes += 1
        self._follow()
        self._host.run_on_mark()

    def _follow_run(self) -> None:
        if frame := self._host.session.frame:
            self._line_up(frame)

    def _look_away(self) -> None:
        """The user has chosen other images, for which the present layers are not made."""
        self.put_tool_down()
        self._frame, self._undoing = None, []
        self._follow()

    def _follow(self) -> None:
        for role, tool in self.tools.items():
            tool.setChecked(self._tool() == role)
        self.undo_button.setEnabled(bool(self._undoing))
        self.clear_button.setEnabled(any(self.layer(role) is not None for role in NAMES))

    def _forget(self, event: Any) -> None:
        if event.value not in self._last:
            return
        del self._last[event.value]
        self._undoing = [step for step in self._undoing if step[0] is not event.value]
        self._follow()
        if event.value in SHEETS:
            self.changes += 1
            self._host.rerun_without_marks()


def _fill_outline(layer: Labels, event: Any) -> Iterator[None]:
    """Comes before napari's brush, so that the line and its inside are one stroke."""
    if layer.mode != "paint" or event.button != 1 or len(event.dims_displayed) > 2:
        return
    corners = [layer.world_to_data(event.position)]
    yield
    while event.type == "mouse_move":
        corners.append(layer.world_to_data(event.position))
        yield
    if len(corners) >= _LEAST_CORNERS:
        inside = np.rint(corners).clip(0, np.subtract(layer.data.shape, 1))
        layer.paint_polygon(inside, layer.selected_label)


def _centres(labels: Marks) -> Marks:
    """Of each separate mark."""
    if labels is None:
        return None
    if isinstance(labels, SparseLabels):
        return labels.centres.astype(int)
    parts, count = ndimage.label(labels)
    return np.rint(ndimage.center_of_mass(parts > 0, parts, range(1, count + 1))).astype(int)


def _set_data(pairs: Sequence[tuple[Any, Any]]) -> None:
    for layer, data in pairs:
        layer.data = data
