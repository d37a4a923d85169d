"""Tells the user when a wait is Numba's, which as a rule happens on the first run only."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from numba.core import event

from ..common.threads import uncached
from .job import Progress

Report = Callable[[Progress], None]


class _Announcer(event.Listener):
    def __init__(self, report: Report) -> None:
        self._report = report
        self._latest = Progress("Starting", 0)

    def report(self, progress: Progress) -> None:
        self._latest = progress
        self._report(progress)

    def on_start(self, _: event.Event) -> None:
        when = "each time until NUMBA_CACHE_DIR is set" if uncached else "on the first run only"
        note = f"{self._latest.stage}: compiling, {when}"
        self._report(replace(self._latest, stage=note))

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def announcing_compilation(report: Report) -> Iterator[Report]:
    """Gives `report` back, and also calls it whenever a kernel starts to compile."""
    announcer = _Announcer(report)
    with event.install_listener("numba:compile", announcer):
        yield announcer.report
