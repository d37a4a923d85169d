"""Decides when each layer is written: at once, after the result, or only when it is asked for."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from napari.layers import Layer

from ...pipeline.views import View
from ..layers.writer import LayerWriter
from .backlog import Backlog


class Shelved(NamedTuple):
    stage: str
    view: View
    write: Callable[[], Layer]


class Shelf:
    """While it `is_in_use`, the hidden layers of inner stages are `held` out of the layer list."""

    def __init__(self, writer: LayerWriter, backlog: Backlog) -> None:
        self._writer, self._backlog = writer, backlog
        self.held: dict[str, Shelved] = {}
        self.is_in_use = False

    def use(self, is_in_use: bool) -> None:
        self.is_in_use = is_in_use
        self.tidy()
        if not is_in_use:
            for name in list(self.held):
                self.take_down(name)

    def write(self, stage: str, view: View, *rest: Any) -> None:
        """See `LayerWriter.write`."""
        write, layer = partial(self._writer.write, stage, view, *rest), self._writer.find(view.name)
        self.held.pop(view.name, None)
        if view.visible or getattr(layer, "visible", False):
            write()
        elif self.is_in_use and layer is None:
            self.held[view.name] = Shelved(stage, view, write)
        else:
            self._backlog.add(view.name, write)

    def take_down(self, name: str) -> Layer | None:
        """The view's layer, which is put back into the list if it was held."""
        return self.held.pop(name).write() if name in self.held else self._writer.find(name)

    def tidy(self) -> None:
        if not self.is_in_use:
            return
        self._backlog.flush()  # so that what is held is up to date
        for layer in self._writer.layers():
            content = self._writer.content(layer)
            if not (layer.visible or content.view.visible):
                self._writer.remove(layer)
                self.write(layer.metadata["stage"], content.view, content.frame, content.token)

    def keep_only(self, names: Iterable[str]) -> None:
        self.held = {name: self.held[name] for name in names if name in self.held}
