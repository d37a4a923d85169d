"""Finds out before a run whether it could start, so that Run is offered only then."""

from collections.abc import Callable

from qtpy.QtCore import QObject, Signal

from ...common.errors import BadImages, InputError
from ..qt.parts import single_shot
from ..sources.frame import Frame
from ..sources.source import Source
from .host import Host

_PAUSE_MILLISECONDS = 50
_NO_INPUT = "Open some images, choose a folder, or try File > Open Sample > Composition."


class Readiness(QObject):
    """`checker` gives a function for any thread. Either may refuse with an `InputError`."""

    input_read = Signal(object)  # the frame of the chosen images

    def __init__(
        self,
        host: Host,
        summary: str,
        checker: Callable[[], Callable[[Frame], None]],
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._host, self._summary, self._checker = host, summary, checker
        self._timer = single_shot(self, self._check)
        self._question: object | None = None  # the check whose answer is awaited
        self._read: dict[Source, Frame] = {}
        self._said = ""

    @property
    def is_pending(self) -> bool:
        return self._timer.isActive() or self._question is not None

    def start_anew(self) -> None:
        """The input is new, or has to be read again."""
        self.stop()
        has_input, status = self._host.picker.source is not None, self._host.status
        status.run_button.setEnabled(has_input)
        if not self._host.session.is_running:
            status.say(self._summary if has_input else _NO_INPUT)
        self.check_soon()

    def check_soon(self) -> None:
        self._question = None
        self._timer.start(_PAUSE_MILLISECONDS)

    def stop(self) -> None:
        self._timer.stop()
        self._question, self._read, self._said = None, {}, ""

    def _check(self) -> None:
        host, read = self._host, self._read
        if (source := host.picker.source) is None or host.session.is_running:
            return
        self._question = question = object()
        try:
            check = self._checker()
        except InputError as error:
            self._show(question, error, is_unread=False)
            return

        def work() -> None:
            if question is self._question:
                read[source] = read.get(source) or source.read()
                check(read[source])

        def answer(error: Exception | None) -> None:
            if question is self._question and source in read:
                self.input_read.emit(read[source])
            self._show(question, error, is_unread=source not in read)

        host.session.background.submit(work, answer, answer)

    def _show(self, question: object, error: Exception | None, *, is_unread: bool) -> None:
        """Files may be mended behind our back, so Run stays on to read them again."""
        if question is not self._question:
            return
        self._question = None
        host, text = self._host, str(error or f"{self._summary} Press Run.")
        is_of_files = is_unread or isinstance(error, BadImages)
        host.status.run_button.setEnabled(is_of_files or not isinstance(error, InputError))
        if isinstance(error, BadImages):
            host.picker.offer_to_leave_out(error)
        if text != self._said:  # else it would replace newer advice
            self._said = text
            host.status.say(text, is_error=is_of_files)
