"""Runs a task behind a widget, and writes each stage's layers as it finishes."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from napari.components import ViewerModel
from qtpy.QtCore import QObject, Signal

from ...execution.compiling import announcing_compilation
from ...execution.job import Progress, Watcher
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.runner import Runner
from ...pipeline.settings import TaskSettings
from ...pipeline.task import Task
from ...pipeline.values import Values
from ...pipeline.views import Planes, View, follows_corrections
from ...runs.reopen import SavedRun
from ...runs.result import Result
from ..layers.drawing import Drawing, has_role, sketch, stack_view
from ..layers.writer import INPUT_STAGE, LayerWriter
from ..qt.worker import Worker
from ..sources.frame import Frame
from ..sources.source import Source
from .backlog import Backlog
from .shelf import Shelf


def _repeats(saved: Result, settings: TaskSettings, inputs: Values) -> bool:
    return settings == saved.settings and inputs == saved.inputs


def _shows_corrections(view: View, values: Values) -> bool:
    """Such a view is written when the run ends, since the user may paint until then."""
    return has_role(view) or (follows_corrections(view) and values.get(CORRECTIONS) is not None)


def _correctable_views(run: Result) -> list[tuple[str, View]]:
    views = ((stage, view) for stage, own in run.views.items() for view in own)
    return [pair for pair in views if _shows_corrections(pair[1], run.values)]


class Session(QObject):
    """`result`, `frame` and `source` are those of the last run that finished.

    `finished` comes once the result is on view. Hidden layers follow, from the `backlog`.
    """

    started = Signal()
    previewed = Signal()
    finished = Signal()
    moved_on = Signal()  # follows `finished` or `reopened` if the images are new
    failed = Signal(object)  # an exception
    cancelled = Signal()
    revised = Signal()  # the result has other corrections
    reopened = Signal()  # the layers show a saved run, and there is no result

    def __init__(self, task: Task, viewer: ViewerModel, parent: QObject) -> None:
        super().__init__(parent)
        self.runner, self.viewer = Runner(task), viewer
        self.worker = Worker(self)
        self.background = Worker(self)  # for slow work that need not wait for a run
        self.writer = LayerWriter(viewer, task.name, self.background)
        self.backlog = Backlog(self)
        self.shelf = Shelf(self.writer, self.backlog)
        self.result: Result | None = None
        self.frame: Frame | None = None
        self.saved: SavedRun | None = None  # the run that was opened, until one finishes
        # Gives a finished run with the corrections that the user has made while it ran.
        self.bring_up_to_date: Callable[[Any], Any] = lambda result: result
        self.source = self._running_source = Source()
        self.progress = Progress("Starting", 0)  # polled: a signal for each step would slow the run
        self._stop = threading.Event()  # each run has its own, which stays set once it is over
        self._stop.set()
        viewer.layers.events.removed.connect(self._notice_removal)

    @property
    def is_running(self) -> bool:
        return not self._stop.is_set()

    @property
    def latest_source(self) -> Source:
        """That of the run in flight, or else of the last one that finished."""
        return self._running_source if self.is_running else self.source

    def start(
        self,
        source: Source,
        settings: TaskSettings,
        prepare: Callable[[Frame], Values],
        *,
        reread: bool,
    ) -> None:
        """Replace any run in flight. Without `reread`, the last run's images are used again."""
        self.abandon()
        self.backlog.hold()
        self._stop = stop = threading.Event()
        self._running_source, self.progress = source, Progress("Reading the images", 0)
        last, values = self.frame, self.result.values.by_name if self.result else {}
        known = None if reread or source != self.source else last
        point, saved = self.viewer.dims.point, self.saved

        def live(function: Callable[..., Any]) -> Callable[..., None]:
            """News of a run may arrive after that run was stopped."""
            return lambda *arguments: None if stop.is_set() else function(*arguments)

        def later(function: Callable[..., Any]) -> Callable[..., None]:
            return partial(self.worker.post, live(function))

        def work() -> tuple[Result, Frame, dict[str, Drawing], bool]:
            frame = known or source.read()
            inputs = prepare(frame)
            focus, is_new = frame.locate(point)[0], frame != last
            is_repeat = saved is not None and _repeats(saved, settings, inputs)
            stack = sketch(stack_view(frame), frame) if is_new and frame.needs_stack else None
            later(self.writer.write_input)(frame, stack)

            def is_changed(stage: str) -> bool:
                return is_new or values.get(stage) is not self.runner.latest(stage)

            def on_stage(stage: str, views: Sequence[View]) -> None:
                for view in (at for at in views if not _shows_corrections(at, inputs)):
                    drawing = sketch(view, frame, focus) if is_changed(stage) else None
                    value = self.runner.latest(stage)
                    later(self.shelf.write)(stage, view, frame, value, drawing, is_repeat)

            with announcing_compilation(live(partial(setattr, self, "progress"))) as report:
                watcher = Watcher(report, on_stage, focus=focus, cancel=stop)
                if known:  # a preview costs a repaint, which pays while a setting is tuned
                    watcher = replace(watcher, on_preview=later(partial(self._preview, frame)))
                result = self.runner.run(inputs, settings, watcher)
            drawings = {
                view.name: sketch(view, frame, focus)
                for stage, view in _correctable_views(result)
                if is_changed(stage)
            }
            return result, frame, drawings, is_repeat

        # A run that is replaced before its turn does not even read its input.
        self.worker.submit(live(work), live(partial(self._finish, source)), live(self._fail))
        self.started.emit()

    def start_from(self, source: Source, frame: Frame, saved: SavedRun) -> None:
        """The layers show a saved run on this input, so the last result no longer counts."""
        self.abandon()
        self.source, self.frame, self.result = source, frame, None
        self.saved = saved
        self.shelf.keep_only(())
        self.shelf.tidy()
        self.reopened.emit()
        self.moved_on.emit()

    def revise(self, run: Result, changed: Collection[int]) -> None:
        """Show the run on view with other corrections on some images. Nothing is computed."""
        if isinstance(run, SavedRun) and self.saved:
            self.saved = run
        elif self.result and self.result.images == run.images:
            self.result = cast(Any, self.result).with_corrections(run.values[CORRECTIONS])
        self.backlog.flush()
        for stage, view in _correctable_views(run):
            layer = self.writer.find(view.name)
            if layer is not None and isinstance(view, Planes):
                self.writer.revise(view, changed)
            elif self.frame and (layer is not None or view.name in self.shelf.held):
                self.shelf.write(stage, view, self.frame, run.values.by_name[stage])
        self.writer.note_run(run)
        if not self.is_running:
            self.backlog.release()
        self.revised.emit()

    def cancel(self) -> None:
        """Stop at once, and put the layers of the last finished run back."""
        if self.is_running:
            self.abandon()
            self._restore()
            self.cancelled.emit()

    def abandon(self) -> None:
        """Stop, and touch no layer."""
        self._end()
        self.backlog.clear()

    def close(self) -> None:
        """Stop for good, without a call to Qt."""
        self._end()
        self.worker.close()
        self.background.close()

    def _end(self) -> None:
        self._stop.set()
        self._running_source = Source()

    def _notice_removal(self, event: Any) -> None:
        """Results must not turn up for an input that is gone, nor in a viewer that was emptied."""
        is_emptied = not self.viewer.layers and not self.writer.is_writing
        if is_emptied:
            self.shelf.keep_only(())
        if is_emptied or event.value in self._running_source.layers:
            was_running = self.is_running
            self.abandon()  # restoring would add layers to a list that is being cleared
            if was_running:
                self.worker.post(self._restore_if_idle)
                self.cancelled.emit()

    def _preview(self, frame: Frame, name: str, index: int, picture: Any) -> None:
        self.writer.preview(name, frame, index, picture)
        self.previewed.emit()

    def _finish(self, source: Source, outcome: tuple[Result, Frame, dict, bool]) -> None:
        self._end()
        computed, frame, drawings, is_repeat = outcome
        is_new, result = frame != self.frame, self.bring_up_to_date(computed)
        self.source, self.result, self.frame, self.saved = source, result, frame, None
        for stage, view in _correctable_views(result):
            drawing = drawings.get(view.name) if result is computed else None
            self.shelf.write(stage, view, frame, result.values.by_name[stage], drawing, is_repeat)
        self.writer.note_run(result)
        self.writer.drop_others(result)
        self.shelf.keep_only(view.name for own in result.views.values() for view in own)
        self.backlog.release()
        self.finished.emit()
        if is_new:
            self.moved_on.emit()

    def _fail(self, error: Exception) -> None:
        self._end()
        self._restore()
        self.failed.emit(error)

    def _restore_if_idle(self) -> None:
        if not self.is_running:
            self._restore()

    def _restore(self) -> None:
        if self.result and self.frame and self.writer.layers():
            self.result = self.bring_up_to_date(self.result)
            self.backlog.clear()
            has_input = all(layer in self.viewer.layers for layer in self.frame.sources)
            if has_input or self.writer.find(INPUT_STAGE):
                self.writer.write_input(self.frame)
            for stage, views in self.result.views.items():
                for view in views:
                    value = self.result.values.by_name[stage]
                    if self.writer.find(view.name):
                        self.writer.write(stage, view, self.frame, value)
                    elif has_input:
                        self.shelf.write(stage, view, self.frame, value)
            self.writer.drop_others(self.result)
            self.writer.note_run(self.result)
        self.backlog.release()
