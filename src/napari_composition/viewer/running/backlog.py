"""Work on hidden layers, which waits so that it delays neither a run nor its result."""

import time
from collections.abc import Callable

from qtpy.QtCore import QObject, QTimer

# napari takes about this long to add a layer, and holds the GIL, which stalls a run's threads.
_LAYER_SECONDS = 0.1
_SHARE_OF_RUN = 0.05
_POLL_MILLISECONDS, _PAUSE_MILLISECONDS = 500, 30
_TURN_SECONDS = 0.15


class Backlog(QObject):
    """Does its jobs in order: a few while it is held for a long run, and the rest after it."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs: dict[str, Callable[[], object]] = {}
        self._held_since: float | None = None
        self._spent = 0.0
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._take_turn)

    @property
    def is_empty(self) -> bool:
        return not self._jobs

    def add(self, name: str, job: Callable[[], object]) -> None:
        self._jobs[name] = job

    def hold(self) -> None:
        self._held_since, self._spent = time.perf_counter(), 0.0
        self._timer.start(_POLL_MILLISECONDS)

    def release(self) -> None:
        self._held_since = None
        self._timer.start(_PAUSE_MILLISECONDS)  # in which Qt draws the result

    def flush(self) -> None:
        while self._jobs:
            self._do_next()

    def clear(self) -> None:
        self._jobs.clear()
        self._timer.stop()

    def _do_next(self) -> None:
        self._jobs.pop(next(iter(self._jobs)))()

    def _take_turn(self) -> None:
        start = time.perf_counter()
        allowed = _TURN_SECONDS
        if self._held_since is not None:
            allowed = _SHARE_OF_RUN * (start - self._held_since) - self._spent - _LAYER_SECONDS
        while self._jobs and time.perf_counter() - start < min(allowed, _TURN_SECONDS):
            self._do_next()
        self._spent += time.perf_counter() - start
        if self._held_since is None and not self._jobs:
            self._timer.stop()
