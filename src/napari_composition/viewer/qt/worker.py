"""One thread for slow work, whose results come back on Qt's own."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from qtpy.QtCore import QObject, Qt, QTimer, Signal

from ...common.errors import Cancelled

Value = TypeVar("Value")
_TURN_SECONDS = 0.03


class Worker(QObject):
    """Does its jobs in order, so that a new run never overlaps the end of a cancelled one."""

    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.is_open = True
        self._closing = threading.Lock()  # Qt must not delete this object while it emits
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="composition-widget")
        self._calls: deque[Callable[[], None]] = deque()
        self._turn = QTimer(self)
        self._turn.timeout.connect(self._take_turn)
        self._posted.connect(self._queue, Qt.ConnectionType.QueuedConnection)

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
        with self._closing:
            if self.is_open:
                self._posted.emit(partial(function, *arguments))

    def close(self) -> None:
        """Jobs such as an export go on to their end, but nothing comes back."""
        with self._closing:
            self.is_open = False

    def _queue(self, call: Callable[[], None]) -> None:
        self._calls.append(call)
        self._turn.start(0)

    def _take_turn(self) -> None:
        """Adding a layer is slow. Between two of them, Qt gets to draw and to see a Cancel."""
        end = time.perf_counter() + _TURN_SECONDS
        while self._calls and time.perf_counter() < end:
            self._calls.popleft()()
        if not self._calls:
            self._turn.stop()
