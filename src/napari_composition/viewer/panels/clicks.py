"""A tab that answers clicks on the image while it is open."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakSet

import numpy as np
from qtpy.compat import isalive
from qtpy.QtWidgets import QWidget

from .host import Host

_DRAG_PIXELS = 4
_PANELS: WeakSet["ClickPanel"] = WeakSet()


class ClickPanel(QWidget):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host
        _PANELS.add(self)
        host.tabs.currentChanged.connect(self._free_the_mouse)

    @staticmethod
    def in_sight() -> list["ClickPanel"]:
        """Not those in a dock that lies behind another, though Qt calls them visible."""
        return [
            panel for panel in _PANELS if isalive(panel) and not panel.visibleRegion().isEmpty()
        ]

    def clicked_at(self, position: tuple[float, ...]) -> None:
        """`position` is in the viewer's coordinates."""
        raise NotImplementedError

    def showEvent(self, event: Any) -> None:
        if self._on_mouse not in (callbacks := self._host.viewer.mouse_drag_callbacks):
            callbacks.append(self._on_mouse)

    def hideEvent(self, event: Any) -> None:
        """Also on closing, so that the viewer does not keep the widget alive."""
        if self._on_mouse in (callbacks := self._host.viewer.mouse_drag_callbacks):
            callbacks.remove(self._on_mouse)

    def _on_mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        tool = getattr(viewer.layers.selection.active, "mode", "pan_zoom")
        if tool != "pan_zoom" or event.button != 1 or self.visibleRegion().isEmpty():
            return
        start, position = np.array(event.pos), event.position
        yield
        while event.type == "mouse_move":
            if np.abs(event.pos - start).max() > _DRAG_PIXELS:
                return
            yield
        self.clicked_at(position)

    def _free_the_mouse(self) -> None:
        """A brush would take the clicks."""
        active = self._host.viewer.layers.selection.active
        if self._host.tabs.currentWidget() is self and active is not None:
            active.mode = "pan_zoom"
