"""A drop-down list of layers, files or anything else, each under a name."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from napari.components import ViewerModel
from qtpy.QtWidgets import QComboBox

from .parts import ignore_wheel, set_tip


class ChoiceBox(QComboBox):
    """Long names never widen the dock."""

    def __init__(self, tip: str, placeholder: str = "") -> None:
        super().__init__()
        self.choices: list[Any] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setPlaceholderText(placeholder)
        set_tip(self, tip)
        ignore_wheel(self)

    @property
    def choice(self) -> Any:
        return self.choices[self.currentIndex()] if self.currentIndex() >= 0 else None

    def choose(self, choice: Hashable) -> None:
        """Nothing is chosen if it is not on offer."""
        self.setCurrentIndex(self.choices.index(choice) if choice in self.choices else -1)

    def offer(self, names: Mapping[Any, str], choice: Hashable) -> None:
        """Replace the list, without any signal."""
        self.blockSignals(True)
        self.choices = list(names)
        self.clear()
        self.addItems(list(names.values()))
        self.choose(choice)
        self.blockSignals(False)


def follow_layers(viewer: ViewerModel, refresh: Callable[[], None]) -> None:
    """Call `refresh` now, and whenever a layer comes, goes or is renamed."""
    events = viewer.layers.events
    for event in (events.inserted, events.removed, events.renamed):
        event.connect(refresh)
    refresh()
