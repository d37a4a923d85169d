"""The words that tell the files of an image's channels apart."""

from collections.abc import Callable

from qtpy.QtWidgets import QLineEdit

from ...pipeline.inputs import IMAGES
from ...pipeline.values import Values
from ..qt.parts import set_tip
from ..sources.frame import Frame
from ..sources.source import Source
from .picker import Picker


class ChannelFilesPicker(Picker):
    """The words are part of the source, since they decide what the images are.

    The page finds a place for the `field`.
    """

    def add_controls(self) -> None:
        self.field = QLineEdit()
        self.field.setPlaceholderText("words in their names: dapi gfp")
        set_tip(self.field, self.input.help)
        self.field.editingFinished.connect(self._apply)
        self.host.picker.changed.connect(self._follow)

    def reader(self) -> Callable[[Frame], tuple[str, ...] | None]:
        words, taken = self._words(), super().reader()
        return lambda frame: words or taken(frame)

    def take(self, inputs: Values, source: Source) -> None:
        super().take(inputs, source)
        if (words := inputs[self.input]) and not source.saved:  # whose images are merged already
            self.host.picker.adjust(channel_files=words)
            self.taken = inputs[IMAGES], None

    def _words(self) -> tuple[str, ...]:
        return (self.host.picker.source or Source()).channel_files

    def _apply(self) -> None:
        if (words := tuple(self.field.text().replace(",", " ").split())) != self._words():
            self.host.picker.adjust(channel_files=words)

    def _follow(self) -> None:
        self.field.setText(" ".join(self._words()))
