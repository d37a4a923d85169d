"""The widget of any task. A subclass names its task, and adds only what is special to it."""

import gc
import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar

from napari.components import ViewerModel
from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import QSizePolicy, QTabWidget, QWidget

from ..common.errors import BadImages, InputError
from ..pipeline.inputs import AXES, LEFT_OUT
from ..pipeline.runner import Runner
from ..pipeline.task import Task
from ..runs.result import Result
from .inputs.images import SourcePicker
from .inputs.sources import Source
from .layers.frame import Frame
from .layers.writer import unwrapped
from .panels.exports import Exports
from .panels.form import SettingsForm
from .panels.layer_buttons import Eyes
from .panels.parts import Note, column, scrolling
from .panels.status import Status
from .saved_runs import SavedRuns
from .script import Argument
from .session import ExtraInputs, Session
from .worker import Worker

_SETTLE_MILLISECONDS = 80  # a slider that is being dragged restarts the run no more often
_COLLECT_MILLISECONDS = 300  # by when a cancelled run has usually ended
_STYLE = """
QToolButton#fold, QToolButton#minor {{ background: transparent; border: none; padding: 3px 0; }}
QToolButton#fold {{ font-weight: bold; }}
QToolButton#minor {{ font-style: italic; }}
QPushButton#run {{ font-weight: bold; }}
QPushButton#run:enabled, QPushButton:checked {{ background: {current}; }}
QPushButton#eye {{ padding: 1px 8px; border-radius: 8px; }}
QProgressBar {{ border: none; background: {foreground}; min-height: 4px; max-height: 4px; }}
QProgressBar::chunk {{ background: {current}; }}
"""

# Held until Qt deletes them. The garbage collector would do it on any thread, and in any order.
_LIVING: set["TaskWidget"] = set()


def _release(*widgets: "TaskWidget") -> None:
    for widget in widgets:
        widget.session.close()
        widget.background.close()
        _LIVING.discard(widget)


# Python waits for its threads before it calls `atexit`. This is the hook that executors use.
vars(threading)["_register_atexit"](lambda: _release(*_LIVING))


class TaskWidget(QWidget):
    """`tools` is a layout, and `tabs` a tab widget, for a subclass's own controls."""

    task: ClassVar[Task]
    opened: ClassVar[tuple[str, ...]] = ()  # the stages whose sections start open
    script_call: ClassVar[str] = ""  # see `write_script`
    advice: ClassVar[str] = "Change a setting to see its effect."  # shown after a run

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self.viewer = unwrapped(napari_viewer)
        self.background = Worker(self)  # for slow work that need not wait for a run
        self.session = Session(self.task, self.viewer, self.background, self)
        _LIVING.add(self)
        self.destroyed.connect(lambda: _release(self))  # Qt calls no method of a dying object
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.picker = SourcePicker(self.viewer, self.task.name)
        self.status = Status(self.run, self.cancel, lambda: self.session.progress)
        self.form = SettingsForm(self.task, self.opened)
        self.eyes = Eyes(self.session.writer, self.form.sections, self)
        self.exports = Exports(self)
        self.caption = Note()
        self.caption.setWordWrap(False)  # its height must not change from image to image
        self.tools = column()
        self.tabs = QTabWidget()
        self.tabs.addTab(scrolling(self.form), "Stages")
        # The tabs give way first, since they scroll by themselves.
        self.tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.tabs.setMinimumHeight(150)
        parts = (self.picker, self.status, self.tools, self.tabs, self.caption, self.exports)
        self._panel = QWidget()
        column(scrolling(self._panel), parent=self)  # so that no dock makes the window taller
        layout = column(*parts, parent=self._panel)
        layout.setContentsMargins(8, 6, 8, 8)
        layout.setStretchFactor(self.tabs, 1)

        self._rerun = QTimer(self)
        self._rerun.setSingleShot(True)
        self._rerun.timeout.connect(self._run_again)
        self._deletion = QTimer(self)
        self._deletion.timeout.connect(self.deleteLater)
        self._edited_layers = self._count_edited()
        self._is_closed = self._is_for_removal = False
        self.form.changed.connect(self.rerun_soon)
        self.picker.changed.connect(self._invite)
        self.picker.retry.connect(self.run)
        self.session.finished.connect(self._finished)
        self.session.reopened.connect(self._name_image_on_view)
        self.session.failed.connect(self._failed)
        self.session.cancelled.connect(lambda: self.status.end("Cancelled."))
        self.viewer.dims.events.point.connect(self._name_image_on_view)
        self.viewer.events.theme.connect(self._restyle)
        self._presets: Mapping[str, Any] = {}
        self._restyle()
        self._invite()
        self.saved_runs = SavedRuns(self)

    def extra_inputs(self) -> ExtraInputs:
        """A function for the worker thread, which gives the task's inputs other than "images"."""
        return lambda frame: {}

    def script_arguments(self, result: Result) -> dict[str, Argument]:
        """Those inputs as code, under their keywords in the Python call."""
        return {}

    def result_on_view(self) -> Result:
        """The last result, with any corrections that the user has made in its layers."""
        if self.session.result is None:
            raise InputError("There is no result yet. Press Run.")
        return self.session.result

    @property
    def is_busy(self) -> bool:
        session = self.session
        return session.is_running or self._rerun.isActive() or not session.backlog.is_empty

    def run(self, *, reread: bool = True) -> None:
        self._rerun.stop()
        if (source := self.picker.source) is None:
            return
        try:
            settings, extra_inputs = self.form.read(), self.extra_inputs()
        except InputError as error:
            self.session.cancel()
            self._failed(error)
            return
        self.picker.settle()
        self.picker.withdraw_offer()
        self._watch_window()
        self.status.begin()

        def inputs(frame: Frame) -> dict[str, Hashable]:
            left_out = self.preset(frame, "left_out") or source.left_out
            axes = self.preset(frame, AXES.name) or source.axes
            return extra_inputs(frame) | {LEFT_OUT.name: left_out or None, AXES.name: axes}

        self.session.start(source, settings, inputs, reread=reread)

    def rerun_soon(self) -> None:
        """Run again if the input is that of the last run. New input waits for the Run button."""
        if self._is_closed or self._rerun.isActive():
            return
        if self.picker.source == self.session.latest_source:
            self._rerun.start(_SETTLE_MILLISECONDS if self.session.is_running else 0)

    def rerun_without_marks(self) -> None:
        """The user has deleted a layer of marks, which may be the first of all layers to go."""
        self.rerun_soon()
        self._is_for_removal = self._rerun.isActive()

    def run_on_mark(self) -> None:
        """Run even on new input, since the user has just marked something in it."""
        if not self._is_closed:
            self._rerun.start(0)

    def demonstrate(self) -> None:
        """Run on the task's sample, which is open, with any further inputs that it needs."""
        self.run()

    def show_input(self, then: Callable[[Frame], None]) -> None:
        """Bring the chosen images into view, so that the user can mark them before a run."""

        def bring(frame: Frame) -> None:
            if source == self.picker.source and not self._is_closed:  # reading takes a while
                self.session.writer.write_input(frame)
                then(frame)

        if (source := self.picker.source) is None:
            self.status.say("Open some images first.")
        elif self.session.frame and source == self.session.source:
            bring(self.session.frame)
        else:
            self.picker.settle()
            self.background.submit(source.read, bring, self.status.complain)

    def cancel(self) -> None:
        self._rerun.stop()
        self.session.cancel()

    def take_inputs(self, result: Result, source: Source) -> None:
        """Set the controls to the inputs and settings of a run that was made elsewhere."""
        self._presets = result.inputs.by_name
        self.picker.choose(source)
        self.form.write(result.settings)

    def preset(self, frame: Frame, name: str) -> Any:
        """One of those inputs, for as long as that run's images are the ones in use."""
        return self._presets.get(name) if self._presets.get("images") == frame.images else None

    def adopt(self, runner: Runner, result: Result, source: Source) -> None:
        """Take over a run from the command line, whose stages are all in the runner's cache."""
        self.session.runner = runner
        self.take_inputs(result, source)
        self.run()

    def event(self, event: Any) -> bool:
        # Closing its dock does not delete a widget: napari only takes it out.
        if event.type() == QEvent.Type.ParentChange:
            self._is_closed = self.parent() is None
            self._deletion.stop()  # a script may dock it again at once
            if self._is_closed:
                self.cancel()
                self.session.backlog.flush()
                self._deletion.start(0)
                # Else its stages may stay in memory for long: Python counts objects, not bytes.
                QTimer.singleShot(_COLLECT_MILLISECONDS, gc.collect)
        return super().event(event)

    def eventFilter(self, window: Any, event: Any) -> bool:
        # A user's Close may yet be refused, and only minimising hides a window spontaneously.
        is_closing = event.type() in (QEvent.Type.Close, QEvent.Type.Hide)
        if is_closing and not event.spontaneous() and self.is_busy:
            self._rerun.stop()
            self.session.abandon()
            self.status.end("Cancelled.")
        return False

    def sizeHint(self) -> QSize:
        return QSize(380, 800)

    def minimumSizeHint(self) -> QSize:
        """Wide enough for the panel beside a scroll bar."""
        return (
            super()
            .minimumSizeHint()
            .expandedTo(QSize(self._panel.minimumSizeHint().width() + 16, 0))
        )

    def _run_again(self) -> None:
        is_emptied, self._is_for_removal = self._is_for_removal and not self.viewer.layers, False
        if not is_emptied:
            self.run(reread=False)

    def _invite(self) -> None:
        has_input = self.picker.source is not None
        self.status.run_button.setEnabled(has_input)
        if not self.session.is_running:
            samples = "Open some images, choose a folder, or try File > Open Sample > Composition."
            self.status.say(f"{self.task.settings.__doc__} Press Run." if has_input else samples)

    def _watch_window(self) -> None:
        """napari tells a docked widget nothing when the viewer closes."""
        window = self.parentWidget()
        while window and window.parentWidget():  # a floating dock is a window too
            window = window.parentWidget()
        if window:
            window.installEventFilter(self)

    def _count_edited(self) -> int:
        return sum("edited" in layer.metadata for layer in self.session.writer.layers())

    def _finished(self) -> None:
        edited = self._count_edited()
        kept = 'The earlier masks are kept in a hidden layer, marked "(edited)" or "(saved)".'
        news = kept if edited > self._edited_layers else self.advice
        self._edited_layers = edited
        self.status.end(f"Done in {self.status.seconds:.1f} s. {news}")
        self._name_image_on_view()

    def _failed(self, error: Exception) -> None:
        self.status.end("")
        self.status.complain(error)
        if isinstance(error, BadImages):
            self.picker.offer_to_leave_out(error)

    def _name_image_on_view(self) -> None:
        if frame := self.session.frame:
            index = frame.on_view(self.viewer)
            item = frame.images[index]
            self.caption.setText(
                f"{index + 1} of {len(frame.images)}: {item.name} "
                f"({item.shape[0]} x {item.shape[1]})"
            )

    def _restyle(self) -> None:
        self.setStyleSheet(_STYLE.format(**get_theme(self.viewer.theme).to_rgb_dict()))
