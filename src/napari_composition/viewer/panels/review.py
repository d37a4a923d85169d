"""The Review tab: the images in order of doubt, and the keys that accept or correct them."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence, QShortcut

from ...common.errors import InputError
from ...images.corrections import Corrections
from ...pipeline.corrections import ACCEPTED
from ...runs.correctable import Correctable
from ..qt.parts import Note, button, column, row
from ..running.editor import Editor
from .clicks import ClickPanel
from .host import Host
from .table import Columns, TablePanel

_ADVICE = "Click on what is missing or too much, or paint. Ctrl+Z undoes either."


class ReviewPanel(ClickPanel):
    """`columns` adds a task's own to the table, each with an entry for every image."""

    def __init__(self, host: Host, editor: Editor) -> None:
        super().__init__(host)
        self._editor, self._skipped = editor, set[int]()
        self.columns: Callable[[Any], Columns] = lambda _: {}
        self.table, self.left = TablePanel(host, _ADVICE, self._tabulate), Note()
        self._order: list[int] = []
        self._on_view = 0
        actions = {
            "A": ("Accept", "Lock this image, let it teach the others, and go on.", self.accept),
            "N": ("No object", "Accept this image as empty, and go on.", self.mark_empty),
            "S": ("Skip", "Go to the next most doubtful image.", self.skip),
            "U": ("Unlock", "Take the acceptance back, and keep the corrections.", self.unlock),
        }
        self.buttons = {}
        for key, (text, tip, action) in actions.items():
            self.buttons[key] = button(f"{text} ({key})", tip, action)
            shortcut = QShortcut(QKeySequence(key), self)
            shortcut.setContext(Qt.ShortcutContext.ApplicationShortcut)  # the dock may float
            shortcut.setAutoRepeat(False)
            for signal in (shortcut.activated, shortcut.activatedAmbiguously):
                signal.connect(partial(_press, key))
        tip = "Drop all corrections of this image."
        self.buttons[""] = button("Start over", tip, self.start_over)
        main, lesser = [*self.buttons.values()][:3], [*self.buttons.values()][3:]
        layout = column(row(*main), row(self.left, *lesser), self.table, parent=self)
        layout.setContentsMargins(4, 6, 4, 4)
        layout.setStretchFactor(self.table, 1)
        cast(Any, self.table.layout()).setContentsMargins(0, 0, 0, 0)
        session = host.session
        for signal in (session.finished, session.reopened, session.revised):
            signal.connect(self._follow)
        self._accepted: Corrections | None = None  # as the latest run has them, or will
        session.revised.connect(self._teach)
        for signal in (session.finished, session.reopened):
            signal.connect(self._note_taught)
        host.viewer.dims.events.point.connect(self._follow)
        session.moved_on.connect(self._skipped.clear)
        host.tabs.currentChanged.connect(self._open)
        self._follow()

    def accept(self) -> None:
        self._settle(lambda run, index: run.accept(index), goes_on=True)

    def mark_empty(self) -> None:
        self._settle(Correctable.mark_empty, goes_on=True)

    def unlock(self) -> None:
        self._settle(lambda run, index: run.accept(index, False))

    def start_over(self) -> None:
        self._settle(Correctable.discard_corrections)

    def skip(self) -> None:
        if not (frame := self._host.session.frame) or not (run := self._editor.run):
            return
        self._skipped.add(frame.on_view(self._host.viewer))
        order = self._order if len(self._order) == len(run.images) else range(len(run.images))
        left = [index for index in order if not run.accepted[index]]
        if self._skipped >= set(left):
            self._skipped &= {frame.on_view(self._host.viewer)}
        if later := [index for index in left if index not in self._skipped]:
            frame.go_to(self._host.viewer, later[0])

    def clicked_at(self, position: tuple[float, ...]) -> None:
        """A click on the result takes away, and one beside it adds."""
        if not (frame := self._host.session.frame):
            return
        index, point = frame.locate(position)
        pixel, shape = np.rint(point).astype(int), frame.images[index].shape
        if pixel.min() >= 0 and np.less(pixel, shape).all():
            self._change(index, lambda run: run.click(index, point, _is_bare(run, index, pixel)))

    def _change(self, index: int, how: Callable[[Correctable], object]) -> bool:
        try:
            self._editor.change(index, how)
        except InputError as error:
            self._host.status.complain(error)
            return False
        return True

    def _settle(self, how: Callable[[Correctable, int], None], *, goes_on: bool = False) -> None:
        if not (frame := self._host.session.frame):
            return
        index = frame.on_view(self._host.viewer)
        if self._change(index, lambda run: how(run, index)) and goes_on:
            self.skip()

    def _teach(self) -> None:
        """What is accepted changes by a key, but also by Undo or a stroke on an accepted image."""
        if ACCEPTED in self._host.pickers and (run := self._editor.run):
            before, self._accepted = self._accepted, run.inputs[ACCEPTED]
            if self._accepted != before:
                self._host.rerun_soon()

    def _note_taught(self) -> None:
        if run := self._editor.run:
            self._accepted = run.values.get(ACCEPTED)

    def _open(self) -> None:
        if self._host.tabs.currentWidget() is not self:
            return
        if self._host.session.saved and not self._host.session.saved.missing:
            self._host.rerun_soon()  # the order and the clicks need the stages
        if (layer := self._editor.layer()) is not None:
            self._host.viewer.layers.selection.active = layer  # for Undo
        self._follow()

    def _follow(self) -> None:
        run, frame = self._editor.run, self._host.session.frame
        if not (run and frame and len(run.images) == len(frame.images)):
            for each in self.buttons.values():
                each.setEnabled(False)
            return
        self._on_view = frame.on_view(self._host.viewer)
        if self._host.tabs.currentWidget() is self and hasattr(run, "expect_click"):
            work = partial(self._expect_click, run, self._on_view)
            self._host.session.background.submit(work, lambda _: None, self._host.status.complain)
        own = run.corrections[self._on_view]
        usable = {"U": bool(own and own.is_accepted), "": own is not None}
        for key, each in self.buttons.items():
            each.setEnabled(usable.get(key, True))
        left = np.count_nonzero(~run.accepted)
        self.left.setText(f"{left} of {len(run.images)} left" if left else "All are accepted.")

    def _expect_click(self, run: Any, index: int) -> None:
        if index == self._on_view:  # else the user has moved on meanwhile
            run.expect_click(index)

    def _tabulate(self, result: Correctable) -> tuple[Columns, NDArray]:
        order = np.array([*result.review_order(), *np.flatnonzero(result.accepted)], int)
        states = [
            "" if own is None else "accepted" if own.is_accepted else "corrected"
            for own in result.corrections
        ]
        columns = {result.noun: np.array(result.names, object), **self.columns(result)}
        self._order = order.tolist()
        return {
            name: at[order] for name, at in (columns | {"state": np.array(states)}).items()
        }, order


def _is_bare(run: Correctable, index: int, pixel: NDArray) -> bool:
    return not run.outlines(index).mask[tuple(pixel)]


def _press(key: str) -> None:
    """Docks that are tabs of each other all count as shown, but only one is in sight."""
    for panel in ClickPanel.in_sight():
        if isinstance(panel, ReviewPanel):
            panel.buttons[key].click()
