"""Click a pixel and see why: the shared regions over it, each beside its partner."""

from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QIcon
from qtpy.QtWidgets import QListView, QListWidget, QListWidgetItem, QWidget

from ...images.pixels import resize
from ...pipeline.contact_sheet import outlined
from ..qt.parts import Note, column, pixmap
from .host import Host

Card = tuple[NDArray[np.uint8], str, int]  # a picture, its caption, and the image that it leads to
Answer = Callable[[Any, int, tuple[float, float]], tuple[str, list[Card]]]  # of a result, at a spot

_TILE, _GAP = (116, 156), 4
_DRAG_PIXELS = 4
_INVITATION = "Click anywhere on the image to see which parts of other images match there."


class ExplainPanel(QWidget):
    """Answers clicks while it is the open tab."""

    def __init__(self, host: Host, answer: Answer) -> None:
        super().__init__()
        self._host, self._answer = host, answer
        self._asked: tuple[int, tuple[float, float]] | None = None
        host.tabs.currentChanged.connect(self._free_the_mouse)
        self.note = Note("After a run, click on the image to see the evidence at that spot.")
        self.cards = QListWidget()
        self.cards.setViewMode(QListView.ViewMode.IconMode)
        self.cards.setMovement(QListView.Movement.Static)
        self.cards.setResizeMode(QListView.ResizeMode.Adjust)
        self.cards.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.cards.setIconSize(QSize(2 * _TILE[1] + _GAP, _TILE[0]))
        self.cards.setSpacing(3)
        self.cards.itemClicked.connect(self._visit)
        column(self.note, self.cards, parent=self).setContentsMargins(4, 6, 4, 4)
        for signal in (host.session.finished, host.session.reopened):
            signal.connect(self._clear)

    def showEvent(self, event: Any) -> None:
        if self._on_mouse not in (callbacks := self._host.viewer.mouse_drag_callbacks):
            callbacks.append(self._on_mouse)

    def hideEvent(self, event: Any) -> None:
        """Also on closing, so that the viewer does not keep the widget alive."""
        if self._on_mouse in (callbacks := self._host.viewer.mouse_drag_callbacks):
            callbacks.remove(self._on_mouse)

    def explain(self, position: tuple[float, ...]) -> None:
        """Explain a position in the viewer's coordinates."""
        session = self._host.session
        if session.result is None or session.frame is None:
            return
        result = session.result
        self._asked = asked = session.frame.locate(position)

        def show(answer: tuple[str, list[Card]]) -> None:
            if asked is self._asked:
                self._show(*answer)

        self._host.session.background.submit(
            lambda: self._answer(result, *asked), show, lambda error: self._show(str(error), [])
        )

    def _on_mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        tool = getattr(viewer.layers.selection.active, "mode", "pan_zoom")
        if tool != "pan_zoom" or event.button != 1:
            return
        start, position = np.array(event.pos), event.position
        yield
        while event.type == "mouse_move":
            if np.abs(event.pos - start).max() > _DRAG_PIXELS:
                return
            yield
        self.explain(position)

    def _free_the_mouse(self) -> None:
        """A brush would take the clicks."""
        active = self._host.viewer.layers.selection.active
        if self._host.tabs.currentWidget() is self and active is not None:
            active.mode = "pan_zoom"

    def _clear(self) -> None:
        self._asked = None
        self._show(_INVITATION, [])

    def _show(self, text: str, cards: list[Card]) -> None:
        self.note.setText(text)
        self.cards.clear()
        for picture, caption, index in cards:
            icon = QIcon(pixmap(picture))
            icon.addPixmap(pixmap(picture), QIcon.Mode.Selected)
            card = QListWidgetItem(icon, caption, self.cards)
            card.setData(Qt.ItemDataRole.UserRole, index)

    def _visit(self, card: QListWidgetItem) -> None:
        if frame := self._host.session.frame:
            frame.go_to(self._host.viewer, card.data(Qt.ItemDataRole.UserRole))


def tile(
    rgb: NDArray[np.uint8], mask: NDArray | None = None, spot: tuple[float, float] | None = None
) -> NDArray[np.uint8]:
    zoom = min(_TILE[0] / rgb.shape[0], _TILE[1] / rgb.shape[1])
    picture = resize(rgb, tuple(max(1, round(side * zoom)) for side in rgb.shape[:2])).copy()
    if mask is not None:
        picture = outlined(picture, mask)
    if spot is not None:
        centre = (int(spot[1] * picture.shape[1]), int(spot[0] * picture.shape[0]))
        for colour, width in (((0, 0, 0), 3), ((255, 255, 255), 1)):
            cv2.circle(picture, centre, 4, colour, width, cv2.LINE_AA)
    spare = np.subtract(_TILE, picture.shape[:2])
    return np.pad(picture, [*((side // 2, side - side // 2) for side in spare), (0, 0)])


def pair(left: NDArray[np.uint8], right: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.hstack([left, np.zeros((_TILE[0], _GAP, 3), np.uint8), right])
