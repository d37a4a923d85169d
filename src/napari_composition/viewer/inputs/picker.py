"""What a page needs of the picker of any input."""

from collections.abc import Callable
from typing import Any, ClassVar

from qtpy.QtCore import QObject

from ...images.item import Collection
from ...pipeline.inputs import IMAGES, Input
from ...pipeline.values import Values
from ..panels.host import Host
from ..running.script import Argument, Arguments
from ..sources.frame import Frame
from ..sources.source import Source


class Picker(QObject):
    """Has no controls, and only keeps the value of a run that was made elsewhere.

    A subclass adds controls to `host.tools`, and calls `host.rerun_soon` when they change.
    """

    missing: ClassVar = "Choose the {0.keyword} first. {0.help}"  # while a required input is unset

    def __init__(self, declared: Input, host: Host, parent: QObject) -> None:
        super().__init__(parent)
        self.input, self.host = declared, host
        self.taken: tuple[Collection, Any] = (), None
        self.add_controls()

    def add_controls(self) -> None:
        pass

    def reader(self) -> Callable[[Frame], Any]:
        """A function for any thread. It gives None, or something that the input's `coerce` takes.

        Either of the two may raise an `InputError`, which says what the user has yet to do.
        """
        images, value = self.taken
        return lambda frame: value if frame.images == images else None

    def take(self, inputs: Values, source: Source) -> None:
        """Set the controls to the inputs of a saved run, a command or a sample."""
        self.taken = inputs[IMAGES], inputs[self.input]

    def arguments(self, inputs: Values) -> Arguments:
        """The code that gives a script this input."""
        name, value = self.input.keyword, inputs[self.input]
        return {} if value is None else {name: Argument(f"{name} = {value!r}")}


class ImpliedPicker(Picker):
    """For an input that follows from the images, so that a script need not give it."""

    def take(self, inputs: Values, source: Source) -> None:
        if getattr(self.input, "is_recorded", True):  # else it is derived again
            super().take(inputs, source)

    def arguments(self, inputs: Values) -> Arguments:
        return {}
