"""Small Qt pieces that the panels share."""

import html
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)


class Note(QLabel):
    """Wrapped plain text that never widens the dock, whatever names it holds."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setText(text)


class Fold(QWidget):
    """A section that opens and closes, with room for buttons beside its title."""

    def __init__(self, title: str, content: QWidget, *, is_open: bool = False) -> None:
        super().__init__()
        self.toggle = QToolButton()
        self.toggle.setObjectName("fold")
        self.toggle.setCheckable(True)
        self.toggle.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._title, self._content = title, content
        self.header = row(self.toggle)
        self.header.addStretch()
        column(self.header, content, parent=self).setSpacing(2)
        self.toggle.toggled.connect(self._show)
        self.toggle.setChecked(is_open)
        self._show(is_open)

    def _show(self, is_open: bool) -> None:
        self.toggle.setText(f"{'▾' if is_open else '▸'} {self._title}")
        self._content.setVisible(is_open)


class _WheelGuard(QObject):
    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is None or event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()
        return True


def ignore_wheel(widget: QWidget) -> None:
    """Scrolling the panel must not change the settings that pass under the pointer."""
    guard = _WheelGuard(widget)
    for part in (widget, *widget.findChildren(QWidget)):
        if part.window() is widget.window():  # not a drop-down's open list
            part.installEventFilter(guard)


def set_tip(widget: QWidget, text: str) -> None:
    """Qt wraps only rich text, and would take a name with tags in it for that."""
    widget.setToolTip(f"<p>{html.escape(text)}</p>")


def button(
    text: str, tip: str, action: Callable[[], object] | None = None, *, checkable: bool = False
) -> QPushButton:
    made = QPushButton(text)
    made.setCheckable(checkable)
    set_tip(made, tip)
    if action:
        made.clicked.connect(lambda: action())
    return made


def single_shot(parent: QObject, action: Callable[[], object]) -> QTimer:
    """A timer that dies with its parent, so that it never calls a closed widget."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.timeout.connect(action)
    return timer


def labelled(text: str, control: QWidget, *buttons: QWidget) -> QBoxLayout:
    """A row in which the control takes the spare width."""
    layout = row(QLabel(text), control, *buttons)
    layout.setStretch(1, 1)
    return layout


def row(*parts: QWidget | QBoxLayout, parent: QWidget | None = None) -> QBoxLayout:
    return _fill(QHBoxLayout(), parts, parent)


def column(*parts: QWidget | QBoxLayout, parent: QWidget | None = None) -> QBoxLayout:
    return _fill(QVBoxLayout(), parts, parent)


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(content)
    return area


def pixmap(rgb: NDArray[np.uint8]) -> QPixmap:
    height, width = rgb.shape[:2]
    pixels = rgb.tobytes()
    return QPixmap.fromImage(
        QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888).copy()
    )


def _fill(
    layout: QBoxLayout, parts: tuple[QWidget | QBoxLayout, ...], parent: QWidget | None
) -> QBoxLayout:
    if parent is not None:
        parent.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(6)
    for part in parts:
        if isinstance(part, QWidget):
            layout.addWidget(part)
        else:
            layout.addLayout(part)
    return layout
