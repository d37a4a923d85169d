"""Runs a task behind a widget, and writes each stage's layers as it finishes."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from threading import Event
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import QCoreApplication, QObject, Signal

from ..core.compiling import announcing_compilation
from ..core.job import Progress, Watcher
from ..core.result import Result
from ..core.settings import TaskSettings
from ..core.stages import Runner, Task
from ..core.views import View
from .drawing import sketch
from .frame import Frame
from .layers import LayerWriter
from .sources import Source
from .worker import Worker

ExtraInputs = Callable[[Frame], dict[str, Hashable]]


class Session(QObject):
    """`result`, `frame` and `source` are those of the last run that finished."""

    progressed = Signal(object)  # a `Progress`
    previewed = Signal()
    finished = Signal()
    failed = Signal(object)  # an exception
    cancelled = Signal()

    def __init__(self, task: Task, viewer: ViewerModel, parent: QObject) -> None:
        super().__init__(parent)
        self.runner, self.viewer = Runner(task), viewer
        self.writer = LayerWriter(viewer, task.name)
        self.worker = Worker(self)
        self.result: Result | None = None
        self.frame: Frame | None = None
        self.source = Source()
        self._stop = Event()  # each run has its own, which stays set once that run is over
        self._stop.set()
        self._is_reordered = False
        self.destroyed.connect(lambda: self.abandon())  # Qt calls no method of a dying object
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.abandon)

    @property
    def is_running(self) -> bool:
        return not self._stop.is_set()

    def start(
        self, source: Source, settings: TaskSettings, extra_inputs: ExtraInputs, *, reread: bool
    ) -> None:
        """Replace any run in flight. Without `reread`, the last run's images are used again."""
        self.abandon()
        self._stop = stop = Event()
        known = None if reread or source != self.source else self.frame
        earlier = self.result.values if self.result and known else {}
        point = self.viewer.dims.point

        def live(function: Callable[..., Any]) -> Callable[..., None]:
            """For Qt's thread, where news of a run may arrive after that run was stopped."""
            return lambda *arguments: None if stop.is_set() else function(*arguments)

        def later(function: Callable[..., Any]) -> Callable[..., None]:
            return partial(self.worker.post, live(function))

        def work() -> tuple[Result, Frame]:
            later(self.progressed.emit)(Progress("Reading the images", 0))
            frame = known or source.read()
            inputs = {"images": frame.images, **extra_inputs(frame)}
            focus = frame.locate(point)[0]
            later(self.writer.write_input)(frame)

            def on_stage(stage: str, views: Sequence[View]) -> None:
                value = self.runner.latest(stage)
                for view in views:
                    drawing = None if earlier.get(stage) is value else sketch(view, frame, focus)
                    later(self._write)(stage, view, frame, value, drawing)

            with announcing_compilation(later(self.progressed.emit)) as report:
                watcher = Watcher(
                    report, on_stage, later(partial(self._preview, frame)), focus, stop
                )
                return self.runner.run(inputs, settings, watcher), frame

        self.worker.submit(work, live(partial(self._finish, source)), live(self._fail))

    def cancel(self) -> None:
        """Stop at once, and put the layers of the last finished run back."""
        if self.is_running:
            self.abandon()
            self._restore()
            self.cancelled.emit()

    def abandon(self) -> None:
        """Stop, and leave the layers to the run that follows."""
        self._stop.set()

    def _write(self, stage: str, view: View, *rest: Any) -> None:
        before = self.writer.find(view.name)
        self._is_reordered |= self.writer.write(stage, view, *rest) is not before

    def _preview(self, frame: Frame, name: str, index: int, picture: Any) -> None:
        self.writer.preview(name, frame, index, picture)
        self.previewed.emit()

    def _finish(self, source: Source, outcome: tuple[Result, Frame]) -> None:
        self.abandon()
        self.source, (self.result, self.frame) = source, outcome
        if self._is_reordered:  # otherwise the order of the layers is the user's business
            self.writer.bring_forward()
            self._is_reordered = False
        self.finished.emit()

    def _fail(self, error: Exception) -> None:
        self.abandon()
        self._restore()
        self.failed.emit(error)

    def _restore(self) -> None:
        if self.result is None or self.frame is None or not self.writer.layers():
            return
        self.writer.write_input(self.frame)
        for stage, views in self.result.views.items():
            for view in views:
                if self.writer.find(view.name) is not None:
                    self._write(stage, view, self.frame, self.result.values[stage])
