"""One thread for slow work, whose results come back on Qt's own."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from qtpy.QtCore import QObject, Qt, Signal

from ..core.errors import Cancelled

Value = TypeVar("Value")


class Worker(QObject):
    """Does its jobs in order, so that a new run never overlaps the end of a cancelled one."""

    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="composition-widget")
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def submit(
        self,
        work: Callable[[], Value],
        done: Callable[[Value], None],
        failed: Callable[[Exception], None],
    ) -> None:
        def job() -> None:
            try:
                self.post(done, work())
            except Cancelled:
                pass
            except Exception as error:
                self.post(failed, error)

        self._thread.submit(job)

    def post(self, function: Callable[..., None], *arguments: Any) -> None:
        """From any thread: call the function on Qt's thread."""
        with suppress(RuntimeError):  # the widget has been closed
            self._posted.emit(partial(function, *arguments))

    def _call(self, function: Callable[[], None]) -> None:
        function()
