"""A tab with a sortable table, whose rows lead to their images."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QModelIndex
from qtpy.QtWidgets import QWidget

from ...common.errors import InputError
from ..qt.parts import Note, column
from ..qt.table import Columns, ColumnsView
from .host import Host

Tabulate = Callable[[Any], tuple[Columns, NDArray]]


class TablePanel(QWidget):
    """`tabulate` gets the result on view, and gives columns and each row's image index.

    It runs on a worker thread, and only while the tab is open.
    """

    def __init__(self, host: Host, text: str, tabulate: Tabulate) -> None:
        super().__init__()
        self._host, self._text, self._tabulate = host, text, tabulate
        self.note = Note()
        self.view = ColumnsView(self._visit)
        self.model = self.view.rows
        column(self.note, self.view, parent=self).setContentsMargins(4, 6, 4, 4)
        self._request: object | None = None
        session = host.session
        for signal in (
            session.finished,
            session.reopened,
            session.revised,
            host.tabs.currentChanged,
        ):
            signal.connect(self.refresh)

    def refresh(self) -> None:
        if self._host.tabs.currentWidget() not in (self, self.parentWidget()):
            return
        try:
            result = self._host.result_on_view()
        except InputError as error:
            self.model.fill({}, np.zeros(0, int))
            self.note.setText(str(error))
            return
        self._request = request = object()  # strokes may come faster than tables
        self._host.session.background.submit(
            lambda: self._tabulate(result) if request is self._request else None,
            self._show,
            self._host.status.complain,
        )

    def _show(self, table: tuple[Columns, NDArray] | None) -> None:
        if table is not None:
            self.view.fill(*table)
            self.note.setText(self._text)

    def _visit(self, cell: QModelIndex) -> None:
        frame = self._host.session.frame
        if (
            frame
            and cell.isValid()
            and (index := self.model.images[cell.row()]) < len(frame.images)
        ):
            frame.go_to(self._host.viewer, index)
