"""Tells when the user's painting changes a Labels layer."""

from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from napari.layers import Labels

_WATCHED: WeakSet[Labels] = WeakSet()


def announce_undoing(layer: Labels) -> None:
    """Make Undo and Redo emit an empty `paint` event. By themselves they only redraw the layer."""
    if layer not in _WATCHED:
        _WATCHED.add(layer)
        layer.events.set_data.connect(_watcher(len(layer._redo_history)))


def _watcher(undone: int) -> Callable[[Any], None]:
    def notice(event: Any) -> None:
        nonlocal undone
        before, undone = undone, len(event.source._redo_history)
        if before != undone:
            event.source.events.paint(value=[])

    return notice
