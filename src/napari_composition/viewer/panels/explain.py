"""Click a pixel and see why: the shared regions over it, each beside its partner."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon
from qtpy.QtWidgets import QListView, QListWidget, QListWidgetItem

from ...images.pixels import resize
from ...pipeline.contact_sheet import outlined
from ..qt.parts import Note, column, pixmap
from ..running import spotlight
from ..running.spotlight import Spot
from .clicks import ClickPanel
from .host import Host

Card = tuple[NDArray[np.uint8], str, Any]  # a picture, its caption, and an image's index or a Spot
Answer = Callable[[Any, int, Any], tuple[str, list[Card]]]  # of a result, an image and a point

_TILE, _GAP = (116, 156), 4
_INVITATION = "Click anywhere on the image to see which parts of other images match there."


class ExplainPanel(ClickPanel):
    """`size` is that of a card's picture, as (width, height)."""

    def __init__(
        self,
        host: Host,
        answer: Answer,
        invitation: str = _INVITATION,
        size: tuple[int, int] = (2 * _TILE[1] + _GAP, _TILE[0]),
    ) -> None:
        super().__init__(host)
        self._answer, self._invitation = answer, invitation
        self._asked: tuple[int, tuple[float, ...]] | None = None
        self._places: list[int | Spot] = []
        self.note = Note("After a run, click on the image to see the evidence at that spot.")
        self.cards = QListWidget()
        self.cards.setViewMode(QListView.ViewMode.IconMode)
        self.cards.setMovement(QListView.Movement.Static)
        self.cards.setResizeMode(QListView.ResizeMode.Adjust)
        self.cards.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.cards.setIconSize(QSize(*size))
        self.cards.setSpacing(3)
        self.cards.itemClicked.connect(self._visit)
        column(self.note, self.cards, parent=self).setContentsMargins(4, 6, 4, 4)
        for signal in (host.session.finished, host.session.reopened):
            signal.connect(self._clear)

    def clicked_at(self, position: tuple[float, ...]) -> None:
        self.explain(position)

    def explain(self, position: tuple[float, ...]) -> None:
        """Explain a position in the viewer's coordinates."""
        session = self._host.session
        if session.saved:
            self.note.setText("Press Run first: a saved run does not hold the evidence.")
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

    def _clear(self) -> None:
        self._asked = None
        self._show(self._invitation, [])

    def _show(self, text: str, cards: list[Card]) -> None:
        self.note.setText(text)
        self.cards.clear()
        self._places = [place for _, _, place in cards]
        for picture, caption, _ in cards:
            icon = QIcon(pixmap(picture))
            icon.addPixmap(pixmap(picture), QIcon.Mode.Selected)
            QListWidgetItem(icon, caption, self.cards)

    def _visit(self, card: QListWidgetItem) -> None:
        session, place = self._host.session, self._places[self.cards.row(card)]
        if isinstance(place, Spot):
            spotlight.go_to(session, place)
        elif session.frame:
            session.frame.go_to(session.viewer, place)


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
