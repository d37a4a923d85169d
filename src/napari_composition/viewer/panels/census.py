"""Counts and measures a run's objects behind the widget, beginning with the image on view."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from qtpy.QtCore import QObject, Signal

from ...common.errors import InputError
from ..qt.table import Columns
from .host import Host


@dataclass(frozen=True)
class Tally:
    """`counts` has a row for each image, with a column "count"."""

    summary: str
    counts: Columns
    rows: Callable[[int], tuple[Columns, Columns]]  # one image's, and those filtered out of it
    measured: dict[int, tuple[Columns, Columns]] = field(default_factory=dict)


class Census(QObject):
    """`tally` is that of the labels on view, or None. Images are measured as they are needed.

    `taker` gives a function for any thread, or refuses with an `InputError`.
    """

    changed = Signal()  # there is another `tally`
    measured = Signal()  # and it has the rows of one more image

    def __init__(
        self, host: Host, taker: Callable[[], Callable[[], Tally]], parent: QObject
    ) -> None:
        super().__init__(parent)
        self._host, self._taker = host, taker
        self.tally: Tally | None = None
        self.problem = "Press Run first."  # why there is no tally, or not all of its rows
        self._job: object | None = None  # the one whose answer is awaited
        self.all_wanted_by: set[object] = set()
        session = host.session
        for signal in (session.finished, session.reopened, session.revised):
            signal.connect(self.retake)
        for signal in (session.failed, session.cancelled):
            signal.connect(self._after_stop)
        host.viewer.dims.events.point.connect(self.go_on)

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    @property
    def is_complete(self) -> bool:
        return bool(self.tally and len(self.tally.measured) == len(self.tally.counts["count"]))

    def retake(self) -> None:
        self.tally, self.problem, self._job = None, "", None
        try:
            self._submit(self._taker(), self._take)
        except InputError as error:
            self.problem = str(error)
        self.changed.emit()

    def go_on(self) -> None:
        """One image at a time, so that a run or an export need not wait for all of them."""
        tally, session = self.tally, self._host.session
        if not (tally and session.frame) or self._job or self.problem or session.is_running:
            return
        wanted = [session.frame.on_view(session.viewer)]
        wanted += range(len(session.frame.images)) if self.all_wanted_by else ()
        if (index := next((at for at in wanted if at not in tally.measured), None)) is not None:
            self._submit(partial(tally.rows, index), partial(self._note, tally, index))

    def _after_stop(self) -> None:
        self.changed.emit()
        self.go_on()

    def _submit(self, work: Callable[[], Any], done: Callable[[Any], None]) -> None:
        self._job = job = object()

        def if_awaited(action: Callable[[Any], None], answer: Any) -> None:
            if job is self._job:
                self._job = None
                action(answer)
                self.go_on()

        self._host.session.background.submit(
            lambda: work() if job is self._job else None,
            partial(if_awaited, done),
            partial(if_awaited, self._fail),
        )

    def _take(self, tally: Tally) -> None:
        self.tally = tally
        self.changed.emit()

    def _note(self, tally: Tally, index: int, rows: tuple[Columns, Columns]) -> None:
        tally.measured[index] = rows
        self.measured.emit()

    def _fail(self, error: Exception) -> None:
        self.problem = str(error) or type(error).__name__
        if not isinstance(error, InputError):
            self._host.status.complain(error)
        self.measured.emit()
