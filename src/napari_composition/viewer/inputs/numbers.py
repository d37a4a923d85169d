"""Numbers that are typed, and the index of the image on view."""

from collections.abc import Callable
from typing import ClassVar

from qtpy.QtWidgets import QLineEdit

from ...pipeline.inputs import IMAGES
from ...pipeline.values import Values
from ..qt.parts import button, labelled, row, set_tip
from ..sources.frame import Frame
from ..sources.source import Source
from .picker import Picker


class NumbersPicker(Picker):
    is_among_tools: ClassVar[bool] = True  # else the page finds a place for the `field`

    def add_controls(self) -> None:
        self.field = QLineEdit()
        self.field.setPlaceholderText(", ".join(getattr(self.input, "parts", ())))
        self.field.editingFinished.connect(self.host.rerun_soon)
        set_tip(self.field, self.input.help)
        if self.is_among_tools:
            self.host.tools.addLayout(labelled(self.input.keyword.capitalize(), self.field))

    def reader(self) -> Callable[[Frame], list[str] | None]:
        numbers = self.field.text().replace(",", " ").split()
        return lambda _: numbers or None

    def take(self, inputs: Values, source: Source) -> None:
        self.field.setText(", ".join(map(str, inputs[self.input] or ())))


class IndexPicker(Picker):
    """The choice follows its image into another collection, if it is there."""

    can_be_cleared: ClassVar = True

    def add_controls(self) -> None:
        host, text = self.host, f"Use the image on view as the {self.input.keyword}"
        self.button = button(text, self.input.help, lambda: host.show_input(self._choose))
        host.tools.addLayout(line := row(self.button))
        if self.can_be_cleared:
            line.addWidget(button("Clear", "Choose no image.", self._clear))

    def reader(self) -> Callable[[Frame], int | None]:
        item, index = self.taken

        def read(frame: Frame) -> int | None:
            places = [at for at, each in enumerate(frame.images) if each in item]
            return index if index in places else next(iter(places), None)

        return read

    def take(self, inputs: Values, source: Source) -> None:
        index = inputs[self.input]
        self.taken = () if index is None else (inputs[IMAGES][index],), index

    def _choose(self, frame: Frame) -> None:
        index = frame.on_view(self.host.viewer)
        self.taken = (frame.images[index],), index
        self.host.run()

    def _clear(self) -> None:
        self.taken = (), None
        self.host.rerun_soon()
