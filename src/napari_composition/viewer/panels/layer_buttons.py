"""A button beside each stage's title for each of its layers, which shows or hides that layer."""

from collections.abc import Mapping
from functools import partial

from napari.layers import Layer
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QPushButton

from ..layers.writer import LayerWriter
from .parts import Fold, button


class Eyes(QObject):
    def __init__(self, writer: LayerWriter, sections: Mapping[str, Fold], parent: QObject) -> None:
        super().__init__(parent)
        self._writer, self._sections = writer, sections
        self._set_aside: list[Layer] = []  # results that make way for an inner stage
        self.buttons: dict[str, QPushButton] = {}
        for event in (writer.viewer.layers.events.inserted, writer.viewer.layers.events.removed):
            event.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        self._set_aside = [at for at in self._set_aside if at in self._writer.viewer.layers]
        for layer in self._writer.layers():
            layer.events.visible.connect(self._follow)
            name, stage = self._writer.content(layer).view.name, layer.metadata["stage"]
            if stage in self._sections and name not in self.buttons:
                eye = button(name, "Show or hide this layer.", partial(self._flip, name))
                eye.setCheckable(True)
                eye.setObjectName("eye")
                self._sections[stage].header.addWidget(eye)
                self.buttons[name] = eye
        self._follow()

    def _follow(self) -> None:
        for name, eye in self.buttons.items():
            layer = self._writer.find(name)
            eye.setEnabled(layer is not None)
            eye.setChecked(layer is not None and layer.visible)

    def _flip(self, name: str) -> None:
        if (chosen := self._writer.find(name)) is None:
            return
        # The inner stages cover each other and lie under the results, so they take turns.
        if not self._writer.content(chosen).view.visible:
            shown = [each for each in self._writer.layers() if each.visible and each is not chosen]
            shown = [layer for layer in shown if layer.metadata["stage"] in self._sections]
            if chosen.visible:
                for layer in self._set_aside:
                    layer.visible = True
                self._set_aside.clear()
            else:
                for layer in shown:
                    layer.visible = False
                self._set_aside += [at for at in shown if self._writer.content(at).view.visible]
        chosen.visible = not chosen.visible
