"""Three tabs on a census: a row for each object, a histogram, and a count for each image."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtCore import QModelIndex, QObject, Signal
from qtpy.QtWidgets import QWidget

from ...formats.intake import finest
from ...formats.tables import joined
from ..qt.choices import ChoiceBox
from ..qt.histogram import EVERYTHING, Histogram
from ..qt.parts import Note, button, column, labelled
from ..qt.table import Columns, ColumnsView
from ..running import spotlight
from ..running.spotlight import Spot
from .census import Census
from .clicks import ClickPanel
from .host import Host

_AXES = ("depth", "row", "column")
_NOT_MEASURES = ("image", "label", "unit")


class _WholeTable(QObject):
    """Has all images measured while a tab is open, and gives the tab their rows when it is."""

    def __init__(self, host: Host, census: Census, tab: Any) -> None:
        super().__init__(tab)
        self._host, self._census, self._tab = host, census, tab
        self._shown: object = None
        for signal in (census.changed, census.measured, host.tabs.currentChanged):
            signal.connect(self._refresh)

    def _refresh(self) -> None:
        census, tally, tab = self._census, self._census.tally, self._tab
        is_open = self._host.tabs.currentWidget() is tab
        (census.all_wanted_by.add if is_open else census.all_wanted_by.discard)(id(self))
        if not is_open or (tally and tally is self._shown):
            return
        tab.setEnabled(census.is_complete)  # the old rows stay, so that nothing flickers
        if tally and census.is_complete:
            self._shown = tally
            kept, dropped = zip(*map(tally.measured.get, range(len(tally.measured))), strict=True)
            images = np.repeat(np.arange(len(kept)), [len(own["label"]) for own in kept])
            tab.fill(joined(kept), joined([own for own in dropped if own]), images)
            return
        done = f" {len(tally.measured)} of {len(tally.counts['count'])}" if tally else ""
        tab.note.setText(census.problem or f"Measuring…{done}")
        census.go_on()


class ObjectTable(ClickPanel):
    """A row leads to its object, and a click on an object in the `layer` to its row."""

    def __init__(self, host: Host, census: Census, layer: Callable[[], Any]) -> None:
        super().__init__(host)
        self._layer, self._is_following = layer, False
        self.note, self.view = Note(census.problem), ColumnsView(self._visit)
        self.model = self.view.rows
        column(self.note, self.view, parent=self).setContentsMargins(4, 6, 4, 4)
        _WholeTable(host, census, self)

    def fill(self, kept: Columns, dropped: Columns, images: np.ndarray) -> None:
        columns = dict(kept)
        unit = columns.pop("unit")
        if len(set(columns["image"])) < 2:
            del columns["image"]
        self.view.fill(columns | {"unit": unit}, images)
        self.note.setText("Click a row to see its object, or an object to see its row.")

    def clicked_at(self, position: tuple[float, ...]) -> None:
        frame, layer = self._host.session.frame, self._layer()
        if frame is None or layer is None or not self.isEnabled():
            return
        index, point = frame.locate(position)
        pixel = np.rint(point).astype(int)
        is_inside = ((pixel >= 0) & (pixel < frame.images[index].shape)).all()
        label = finest(layer.data)[*frame.place(index), *pixel] if is_inside else 0
        columns = self.model.columns
        for row in np.flatnonzero((self.model.images == index) & (columns["label"] == label)):
            self._is_following = True  # the object is in sight, so the camera stays
            self.view.selectRow(int(row))
            self._is_following = False
            spotlight.ring(self._host.session, self._spot(row))

    def _visit(self, cell: QModelIndex) -> None:
        if cell.isValid() and not self._is_following:
            spotlight.go_to(self._host.session, self._spot(cell.row()))

    def _spot(self, row: Any) -> Spot:
        columns = self.model.columns
        box = (
            slice(int(columns[f"start_{axis}"][row]), int(columns[f"stop_{axis}"][row]))
            for axis in _AXES
            if f"start_{axis}" in columns
        )
        return Spot(int(self.model.images[row]), tuple(box))


class HistogramPanel(QWidget):
    """`range_of` gives the range of a column that is kept now."""

    limited = Signal(str, float, float)  # a column, and the range of it to keep
    released = Signal()  # keep everything

    def __init__(
        self, host: Host, census: Census, range_of: Callable[[str], tuple[float, float]]
    ) -> None:
        super().__init__()
        self._range_of = range_of
        self._kept: Columns = {}
        self._dropped: Columns = {}
        self.box, self.plot = ChoiceBox("Any column of the table."), Histogram()
        self.note = Note(census.problem)
        self.release_button = button("Keep all", "Remove every filter.", self.released.emit)
        choice = labelled("Column", self.box, self.release_button)
        layout = column(choice, self.plot, self.note, parent=self)
        layout.setContentsMargins(4, 6, 4, 4)
        layout.setStretch(1, 1)
        self.box.currentIndexChanged.connect(self._draw)
        self.plot.dragged.connect(self._limit)
        _WholeTable(host, census, self)

    def fill(self, kept: Columns, dropped: Columns, images: np.ndarray) -> None:
        self._kept, self._dropped = kept, dropped
        names = {name: name.replace("_", " ") for name in kept if name not in _NOT_MEASURES}
        self.box.offer(names, self.box.choice if self.box.choice in names else next(iter(names)))
        self._draw()

    def _draw(self) -> None:
        name = self.box.choice
        kept, dropped = self._kept[name], self._dropped.get(name, np.empty(0))
        self.plot.fill(kept, dropped, span := self._range_of(name))
        self.release_button.setEnabled(len(dropped) > 0 or span != EVERYTHING)
        share = f"{len(kept):,} of {len(kept) + len(dropped):,} objects are kept"
        median = f", with a median of {np.nanmedian(kept * 1.0):.4g}" if len(kept) else ""
        self.note.setText(f"{share}{median}. Drag over the bars that you want to keep.")

    def _limit(self, low: float, high: float) -> None:
        self.limited.emit(self.box.choice, low, high)


class CountsPanel(QWidget):
    def __init__(self, host: Host, census: Census) -> None:
        super().__init__()
        self._host, self._census = host, census
        self.note, self.view = Note(census.problem), ColumnsView(self._visit)
        self.model = self.view.rows
        column(self.note, self.view, parent=self).setContentsMargins(4, 6, 4, 4)
        census.changed.connect(self._refresh)

    def _refresh(self) -> None:
        if tally := self._census.tally:
            self.view.fill(tally.counts, np.arange(len(tally.counts["count"])))
        self.note.setText(self._census.problem or "Click a row to see its image.")

    def _visit(self, cell: QModelIndex) -> None:
        frame = self._host.session.frame
        if frame and cell.isValid() and self.model.images[cell.row()] < len(frame.images):
            frame.go_to(self._host.viewer, self.model.images[cell.row()])
