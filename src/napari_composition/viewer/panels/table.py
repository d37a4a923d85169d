"""A tab with a sortable table, whose rows lead to their images."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QTableView, QWidget

from ...common.errors import InputError
from ..qt.parts import Note, column
from .host import Host

Columns = Mapping[str, NDArray]
Tabulate = Callable[[Any], tuple[Columns, NDArray]]
_WIDEST_COLUMN = 150


class TablePanel(QWidget):
    """`tabulate` gets the result on view, and gives columns and each row's image index.

    It runs on a worker thread, and only while the tab is open.
    """

    def __init__(self, host: Host, text: str, tabulate: Tabulate) -> None:
        super().__init__()
        self._host, self._text, self._tabulate = host, text, tabulate
        self.note = Note()
        self.view = QTableView()
        self.model = _Model(self.view)  # `setModel` takes no hostship
        self.view.setModel(self.model)
        self.view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.view.setWordWrap(False)
        header: Any = self.view.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setStretchLastSection(True)
        header.setResizeContentsPrecision(50)
        self.view.setSortingEnabled(True)
        for part, name in (
            (self.view.selectionModel(), "currentRowChanged"),
            (self.view, "clicked"),
        ):
            getattr(part, name).connect(self._visit)
        column(self.note, self.view, parent=self).setContentsMargins(4, 6, 4, 4)
        for signal in (host.session.finished, host.session.reopened, host.tabs.currentChanged):
            signal.connect(self.refresh)

    def refresh(self) -> None:
        if self._host.tabs.currentWidget() is not self:
            return
        try:
            result = self._host.result_on_view()
        except InputError as error:
            self.model.fill({}, np.zeros(0, int))
            self.note.setText(str(error))
            return
        self._host.session.background.submit(
            lambda: self._tabulate(result), self._show, self._host.status.complain
        )

    def _show(self, table: tuple[Columns, NDArray]) -> None:
        self.model.fill(*table)
        self.note.setText(self._text)
        self.view.resizeColumnsToContents()
        for number in range(self.model.columnCount()):
            self.view.setColumnWidth(number, min(self.view.columnWidth(number), _WIDEST_COLUMN))

    def _visit(self, cell: QModelIndex) -> None:
        frame = self._host.session.frame
        if (
            frame
            and cell.isValid()
            and (index := self.model.images[cell.row()]) < len(frame.images)
        ):
            frame.go_to(self._host.viewer, index)


class _Model(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.fill({}, np.zeros(0, int))

    def fill(self, columns: Columns, images: NDArray) -> None:
        self.beginResetModel()
        self.columns, self.images, self._names = columns, images, list(columns)
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.images)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.columns)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.columns[self._names[index.column()]][index.row()]
        if isinstance(value, float | np.floating):
            return "" if np.isnan(value) else f"{value:.6g}"
        return str(value)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if orientation == Qt.Orientation.Vertical:
            return str(section + 1)
        return self._names[section].replace("_", " ")

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self._names):
            rows = np.argsort(self.columns[self._names[column]], kind="stable")
            rows = rows if order == Qt.SortOrder.AscendingOrder else rows[::-1]
            self.fill({name: at[rows] for name, at in self.columns.items()}, self.images[rows])
