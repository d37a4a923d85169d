"""What a panel or a picker may ask of the page that it is on."""

from collections.abc import Callable
from typing import Any, Protocol

from napari.components import ViewerModel
from qtpy.QtWidgets import QBoxLayout, QTabWidget

from ...pipeline.values import Key
from ...runs.result import Result
from ..running.session import Session
from ..sources.frame import Frame
from .images import SourcePicker
from .status import Status


class Host(Protocol):
    """`TaskPage` explains each member."""

    viewer: ViewerModel
    session: Session
    status: Status
    picker: SourcePicker
    pickers: dict[Key, Any]
    tools: QBoxLayout
    tabs: QTabWidget

    def run(self, *, reread: bool = True) -> None: ...
    def rerun_soon(self) -> None: ...
    def rerun_without_marks(self) -> None: ...
    def run_on_mark(self) -> None: ...
    def check_soon(self) -> None: ...
    def show_input(self, then: Callable[[Frame], None]) -> None: ...
    def result_on_view(self) -> Result: ...
