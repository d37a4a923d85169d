"""The widget that napari docks: the choice of images, and a page for each form of a task."""

import gc
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from napari.components import ViewerModel
from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import QLabel, QWidget

from ...common.errors import InputError
from ...pipeline.settings import read_settings
from ...pipeline.task import Task
from ...runs.reopen import SavedRun, load
from ...runs.result import Result
from ..layers.reopening import claim, widget_for
from ..layers.writer import show, unwrapped
from ..panels.images import SourcePicker
from ..qt.parts import button, column, row, scrolling, single_shot
from ..sources.source import Source
from .page import TaskPage

_COLLECT_MILLISECONDS = 300  # by when a cancelled run has usually ended
_FORMS = ("Images", "Videos")  # in the order of `forms_of`
_STYLE = """
QToolButton#fold, QToolButton#minor {{ background: transparent; border: none; padding: 3px 0; }}
QToolButton#fold {{ font-weight: bold; }}
QToolButton#minor {{ font-style: italic; }}
QPushButton#run {{ font-weight: bold; }}
QPushButton#run:enabled, QPushButton:checked {{ background: {current}; }}
QPushButton#layer {{ padding: 1px 8px; border-radius: 8px; }}
QProgressBar {{ border: none; background: {foreground}; min-height: 4px; max-height: 4px; }}
QProgressBar::chunk {{ background: {current}; }}
"""

# Held until Qt deletes them. The garbage collector would do it on any thread, and in any order.
_LIVING: set["TaskWidget"] = set()


def _release(*widgets: "TaskWidget") -> None:
    for widget in widgets:
        for page in widget.pages.values():
            page.session.close()
        _LIVING.discard(widget)


# Python waits for its threads before it calls `atexit`. This is the hook that executors use.
vars(threading)["_register_atexit"](lambda: _release(*_LIVING))


class TaskWidget(QWidget):
    """`page` is the form on view, and the widget has that page's members too, such as `run`."""

    page_classes: ClassVar[tuple[type[TaskPage], ...]]

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self.viewer = unwrapped(napari_viewer)
        tasks = [kind.task for kind in self.page_classes]
        self.picker = SourcePicker(self.viewer, [at.name for at in tasks], tasks[0].takes_volumes)
        self.pages = {kind.task.name: kind(self.viewer, self.picker) for kind in self.page_classes}
        self.page = next(iter(self.pages.values()))
        _LIVING.add(self)
        self.destroyed.connect(lambda: _release(self))  # Qt calls no method of a dying object
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._panel = QWidget()
        column(scrolling(self._panel), parent=self)  # so that no dock makes the window taller
        layout = column(self.picker, parent=self._panel)
        layout.setContentsMargins(8, 6, 8, 8)
        self.form_buttons = {}
        if len(self.pages) > 1:
            layout.addLayout(switch := row(QLabel("Treat as")))
            for text, page in zip(_FORMS, self.pages.values(), strict=True):
                self.form_buttons[page.task.name] = made = self._form_button(text, page.task)
                switch.addWidget(made, 1)
        for page in self.pages.values():
            layout.addWidget(page, 1)
            page.exports.run_chosen.connect(self.open_saved_run)
            page.exports.settings_chosen.connect(self.load_settings)
            page.session.started.connect(self._watch_window)

        self._source: Source | None = None
        self._deletion = single_shot(self, self.deleteLater)
        self.picker.changed.connect(self._follow_input)
        self.viewer.events.theme.connect(self._restyle)
        self._restyle()
        self._follow_input()
        single_shot(self, self.claim_saved_run).start(0)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("page"), name)

    def show_form(self, task: Task) -> TaskPage:
        self.page = self.pages[task.name]
        for page in self.pages.values():
            page.setHidden(page is not self.page)
        for name, each in self.form_buttons.items():
            each.setChecked(name == task.name)
        self.page.check_anew()
        return self.page

    def take_run(self, result: Result, source: Source) -> TaskPage:
        """Set the controls to a run that was made elsewhere."""
        self.picker.choose(source)
        page = self.show_form(result.task)
        page.take_inputs(result.inputs, source)
        page.form.write(result.settings)
        return page

    def open_saved_run(self, folder: Path, images: Path | None = None) -> None:
        """In this widget, or in that of the run's own task. See `load` for `images`."""

        def display(run: SavedRun) -> None:
            widget = self if run.task.name in self.pages else widget_for(self.viewer, run.task)
            widget.pages[run.task.name].cancel()
            show(run, self.viewer)
            widget.continue_from(run)

        self.page.session.background.submit(
            lambda: load(folder, images), display, self.page.status.complain
        )

    def claim_saved_run(self) -> None:
        """Go on from a run that napari's reader has opened, if there is one for this task."""
        for page in self.pages.values():
            if run := claim(page.session.writer):
                self.continue_from(run)

    def continue_from(self, run: SavedRun) -> None:
        source = Source(saved=(run.folder, "images"))
        self.take_run(run, source).continue_from(run, source)

    def load_settings(self, path: Path) -> None:
        with suppress(InputError):  # the page reports it
            if page := self.pages.get(str(read_settings(path)["task"])):
                self.show_form(page.task)
        self.page.exports.load_settings(path)

    def event(self, event: Any) -> bool:
        # Closing its dock does not delete a widget: napari only takes it out.
        if event.type() == QEvent.Type.ParentChange:
            self._deletion.stop()  # a script may dock it again at once
            for page in self.pages.values():
                page.set_closed(self.parent() is None)
            if self.parent() is None:
                self._deletion.start(0)
                # Else its stages may stay in memory for long: Python counts objects, not bytes.
                QTimer.singleShot(_COLLECT_MILLISECONDS, gc.collect)
        return super().event(event)

    def eventFilter(self, window: Any, event: Any) -> bool:
        # A user's Close may yet be refused, and only minimising hides a window spontaneously.
        if event.type() in (QEvent.Type.Close, QEvent.Type.Hide) and not event.spontaneous():
            for page in self.pages.values():
                page.abandon()
        return False

    def sizeHint(self) -> QSize:
        return QSize(380, 800)

    def minimumSizeHint(self) -> QSize:
        """Wide enough for the panel beside a scroll bar."""
        width = self._panel.minimumSizeHint().width() + 16
        return super().minimumSizeHint().expandedTo(QSize(width, 0))

    def _form_button(self, text: str, task: Task) -> Any:
        tip = f"{task.settings.__doc__} New input chooses the form by itself."
        return button(text, tip, lambda: self.show_form(task), checkable=True)

    def _follow_input(self) -> None:
        """Leaving out a bad image does not undo the user's choice of form."""
        source, task = self.picker.source, self.page.task
        source = source and replace(source, without=())
        if source and source != self._source and len(self.pages) > 1:
            task = self.page_classes[source.holds_videos].task
        self._source = source
        self.show_form(task)

    def _watch_window(self) -> None:
        """napari tells a docked widget nothing when the viewer closes."""
        window = self.parentWidget()
        while window and window.parentWidget():  # a floating dock is a window too
            window = window.parentWidget()
        if window:
            window.installEventFilter(self)

    def _restyle(self) -> None:
        self.setStyleSheet(_STYLE.format(**get_theme(self.viewer.theme).to_rgb_dict()))
