"""A sortable table of columns. It draws only the rows in sight, so it may have very many."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QTableView, QWidget

Columns = Mapping[str, NDArray]
_WIDEST_COLUMN = 150


class ColumnsView(QTableView):
    """`rows` is its model. `visit` gets the cell of a row that the user chooses."""

    def __init__(self, visit: Callable[[QModelIndex], None]) -> None:
        super().__init__()
        self.rows = ColumnsModel(self)  # `setModel` takes no ownership
        self.setModel(self.rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setWordWrap(False)
        header: Any = self.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setStretchLastSection(True)
        header.setResizeContentsPrecision(50)
        self.setSortingEnabled(True)
        for part, name in ((self.selectionModel(), "currentRowChanged"), (self, "clicked")):
            getattr(part, name).connect(visit)

    def fill(self, columns: Columns, images: NDArray) -> None:
        """`images` has each row's image index. The order that the user has chosen stays."""
        self.rows.fill(columns, images)
        header: Any = self.horizontalHeader()
        self.rows.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self.resizeColumnsToContents()
        for number in range(len(columns)):
            self.setColumnWidth(number, min(self.columnWidth(number), _WIDEST_COLUMN))


class ColumnsModel(QAbstractTableModel):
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
