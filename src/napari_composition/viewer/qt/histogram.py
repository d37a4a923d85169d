"""A histogram on which a range can be dragged out."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QSizePolicy, QWidget

EVERYTHING = (-math.inf, math.inf)
_MOST_BINS, _MARGIN, _GRIP_PIXELS = 60, 8, 6
_KEPT, _DROPPED, _BAND = QColor("#00b8d4"), QColor(128, 128, 128, 150), QColor(0, 184, 212, 40)


class Histogram(QWidget):
    """Kept values are in colour. An end of `range` that lies beyond the bars is infinite."""

    dragged = Signal(float, float)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(70)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setCursor(Qt.CursorShape.SplitHCursor)
        self._anchor: float | None = None  # the end that stays during a drag
        self._pressed_at, self._has_moved = 0.0, False
        self.fill(np.empty(0), np.empty(0), EVERYTHING)

    def fill(self, kept: NDArray, dropped: NDArray, span: tuple[float, float]) -> None:
        kept, dropped = (own[np.isfinite(own)] for own in (kept * 1.0, dropped * 1.0))
        values = np.concatenate([kept, dropped])
        self.edges = _edges(values)
        self.kept, self.counts = (np.histogram(own, self.edges)[0] for own in (kept, values))
        self.range = span
        self.update()

    def paintEvent(self, event: Any) -> None:
        if not self.counts.any():
            return
        plot, painter = self._plot(), QPainter(self)
        ink = self.palette().color(self.foregroundRole())
        lefts = [self.x_of(edge) for edge in self.edges]
        for counts, colour in ((self.counts, _DROPPED), (self.kept, _KEPT)):
            for at in np.flatnonzero(counts):
                height = max(2, plot.height() * counts[at] / self.counts.max())  # one must show
                width = max(1, lefts[at + 1] - lefts[at] - 1)
                painter.fillRect(QRectF(lefts[at], plot.bottom() - height, width, height), colour)
        painter.fillRect(QRectF(plot.left(), plot.bottom(), plot.width(), 1), ink)
        if self.range != EVERYTHING:
            low, high = map(self.x_of, self.range)
            painter.fillRect(QRectF(low, plot.top(), high - low, plot.height()), _BAND)
            for end in (low, high):
                painter.fillRect(QRectF(end - 1, plot.top(), 2, plot.height()), ink)
        flags, text = Qt.AlignmentFlag, QRectF(plot.left(), 0, plot.width(), self.height())
        for side, value in (
            (flags.AlignLeft, self.edges[0]),
            (flags.AlignHCenter, self.edges.mean()),
            (flags.AlignRight, self.edges[-1]),
        ):
            painter.drawText(text, side | flags.AlignBottom, f"{self._rounded(value):g}")
        painter.drawText(
            text, flags.AlignLeft | flags.AlignTop, f"tallest bar: {self.counts.max()}"
        )
        painter.end()

    def mousePressEvent(self, event: Any) -> None:
        """On an end of the range, a drag moves that end. Elsewhere, it makes a new range."""
        self._pressed_at = x = event.position().x()
        self._anchor, self._has_moved = self._value_at(x), False
        for end, other in (self.range, self.range[::-1]):
            if self.range != EVERYTHING and abs(self.x_of(end) - x) <= _GRIP_PIXELS:
                self._anchor = other

    def mouseMoveEvent(self, event: Any) -> None:
        x = event.position().x()
        self._has_moved |= abs(x - self._pressed_at) > 2
        if self._anchor is not None and self._has_moved and self.counts.any():
            low, high = sorted((self._anchor, self._value_at(x)))
            self.range = (low, high) if low < high else self.range
            self.update()

    def mouseReleaseEvent(self, event: Any) -> None:
        self._anchor = None
        if self._has_moved and self.counts.any():
            self.dragged.emit(*self.range)

    def x_of(self, value: float) -> float:
        plot = self._plot()
        return float(np.interp(value, self.edges[[0, -1]], (plot.left(), plot.right())))

    def _value_at(self, x: float) -> float:
        plot = self._plot()
        value = np.interp(x, (plot.left() + 1, plot.right() - 1), self.edges[[0, -1]], *EVERYTHING)
        return self._rounded(value)

    def _rounded(self, value: float) -> float:
        """To about a pixel of the plot."""
        return round(float(value), 2 - math.floor(math.log10(self.edges[-1] - self.edges[0])))

    def _plot(self) -> QRectF:
        line = self.fontMetrics().lineSpacing() + 2
        return QRectF(self.rect()).adjusted(_MARGIN, line, -_MARGIN, -line)


def _edges(values: NDArray) -> NDArray:
    """A few whole numbers get a bar each."""
    if len(values) and np.ptp(values) < _MOST_BINS and not (values % 1).any():
        return np.arange(values.min() - 0.5, values.max() + 1)
    return np.histogram_bin_edges(values, min(_MOST_BINS, 5 + round(1.5 * len(values) ** 0.5)))
