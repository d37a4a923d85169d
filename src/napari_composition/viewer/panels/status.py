"""The Run button, the progress bar and the line of news under them."""

import time
from collections.abc import Callable

from napari.utils.notifications import notification_manager
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar, QWidget

from ...common.errors import InputError
from ...execution.job import Progress
from ..qt.parts import Note, button, column, row

# Each repaint redraws the whole window, which without a graphics card takes time from the run.
_FIRST_REPAINT_MILLISECONDS, _REPAINT_MILLISECONDS = 200, 600


class Status(QWidget):
    def __init__(
        self, run: Callable[[], None], cancel: Callable[[], None], progress: Callable[[], Progress]
    ) -> None:
        super().__init__()
        tip = "Read the images and run. After that, each change of a setting runs by itself."
        self.run_button = button("Run", tip, run)
        self.run_button.setObjectName("run")
        self.cancel_button = button("Cancel", "Stop, and keep the earlier results.", cancel)
        self.bar = QProgressBar()
        self.bar.setRange(0, 1000)
        self.bar.setTextVisible(False)
        self.note = Note()
        self.note.setMinimumHeight(2 * self.note.fontMetrics().lineSpacing())
        buttons = row(self.run_button, self.cancel_button)
        buttons.setStretch(0, 1)
        column(buttons, self.bar, self.note, parent=self)
        self._started = 0.0
        self._progress = progress
        self._repaint = QTimer(self)
        self._repaint.timeout.connect(self._show_progress)
        self.end("")

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def begin(self) -> None:
        self._started = time.perf_counter()
        self.run_button.setEnabled(True)
        self.cancel_button.setEnabled(True)
        self._repaint.start(_FIRST_REPAINT_MILLISECONDS)

    def _show_progress(self) -> None:
        self._repaint.setInterval(_REPAINT_MILLISECONDS)
        progress = self._progress()
        self._fill_bar(progress.fraction)
        self.say(f"{progress.stage}… {self.seconds:.0f} s")

    def _fill_bar(self, fraction: float) -> None:
        if (value := round(fraction * 1000)) != self.bar.value():
            self.bar.setUpdatesEnabled(False)  # else the window repaints now, and again later
            self.bar.setValue(value)
            self.bar.setUpdatesEnabled(True)

    def end(self, text: str) -> None:
        self._repaint.stop()
        self.cancel_button.setEnabled(False)
        self._fill_bar(0)
        self.say(text)

    def say(self, text: str, *, is_error: bool = False) -> None:
        self.note.setText(text)
        if is_error != bool(self.note.styleSheet()):
            self.note.setStyleSheet("color: #e8604c" if is_error else "")

    def complain(self, error: Exception) -> None:
        """The user's faults get their message. Ours also get napari's report with a traceback."""
        if isinstance(error, InputError):
            self.say(str(error), is_error=True)
        else:
            self.say(f"Failed with {type(error).__name__}: {error}", is_error=True)
            notification_manager.receive_error(type(error), error, error.__traceback__)
