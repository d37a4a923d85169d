"""A button beside each stage's title for each of its layers, and the switch that shelves them."""

from collections.abc import Mapping
from functools import partial

from napari.layers import Layer
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QPushButton

from ..qt.parts import Fold, button, set_tip
from ..running.session import Session


class LayerButtons(QCheckBox):
    """Is itself the switch. `buttons` has a button under each layer's name."""

    flipped = Signal()

    def __init__(self, session: Session, sections: Mapping[str, Fold]) -> None:
        super().__init__("List only the inputs and the result")
        set_tip(self, "Take the hidden layers out of the list. Each button brings one back.")
        self._writer, self._shelf, self._sections = session.writer, session.shelf, sections
        self._set_aside: list[Layer] = []  # results that make way for an inner stage
        self.buttons: dict[str, QPushButton] = {}
        events = session.viewer.layers.events
        for signal in (events.inserted, events.removed, session.finished, session.reopened):
            signal.connect(self.refresh)
        self.toggled.connect(self._use_shelf)
        self.refresh()

    def refresh(self) -> None:
        self._set_aside = [at for at in self._set_aside if at in self._writer.viewer.layers]
        views = [(each.stage, each.view) for each in self._shelf.held.values()]
        for layer in self._writer.layers():
            layer.events.visible.connect(self._follow)
            if "edited" not in layer.metadata:
                views.append((layer.metadata["stage"], self._writer.content(layer).view))
        for stage, view in views:
            if stage in self._sections and view.name not in self.buttons:
                made = button(view.name, "", partial(self._flip, view.name), checkable=True)
                made.setObjectName("layer")
                self._sections[stage].header.addWidget(made)
                self._sections[stage].show()
                self.buttons[view.name] = made
            if view.name in self.buttons:
                set_tip(self.buttons[view.name], view.tip or "Show or hide this layer.")
        self._follow()

    def _use_shelf(self, is_on: bool) -> None:
        self._shelf.use(is_on)
        self.refresh()

    def _follow(self) -> None:
        for name, each in self.buttons.items():
            layer = self._writer.find(name)
            each.setEnabled(layer is not None or name in self._shelf.held)
            each.setChecked(layer is not None and layer.visible)

    def _flip(self, name: str) -> None:
        if (chosen := self._shelf.take_down(name)) is None:
            return
        # The inner stages cover each other and lie under the results, so they take turns.
        if not self._writer.content(chosen).view.visible:
            shown = [each for each in self._writer.layers() if each.visible and each is not chosen]
            shown = [at for at in shown if at.metadata["stage"] in (*self._sections, "channels")]
            if chosen.visible:
                for layer in self._set_aside:
                    layer.visible = True
                self._set_aside.clear()
            else:
                for layer in shown:
                    layer.visible = False
                self._set_aside += [at for at in shown if self._writer.content(at).view.visible]
        chosen.visible = not chosen.visible
        self._shelf.tidy()
        self.refresh()
        self.flipped.emit()
