"""Click a pixel and see why: the shared regions over it, each beside its partner."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QIcon
from qtpy.QtWidgets import QListView, QListWidget, QListWidgetItem, QWidget

from ...compose.explanation import SharedRegion
from ...images.pixels import resize
from ...pipeline.contact_sheet import outlined
from ...tasks.cosegment.result import Cosegmentation
from .parts import Note, column, pixmap

if TYPE_CHECKING:
    from ..task_widget import TaskWidget

Card = tuple[NDArray[np.uint8], str, int]  # a picture, its caption, and the image that it leads to
Answer = Callable[[Any, int, tuple[float, float]], tuple[str, list[Card]]]  # of a result, at a spot

_TILE, _GAP = (116, 156), 4
_DRAG_PIXELS = 4
_INVITATION = "Click anywhere on the image to see which parts of other images match there."


class ExplainPanel(QWidget):
    """Answers clicks while it is the open tab."""

    def __init__(self, owner: "TaskWidget", answer: Answer) -> None:
        super().__init__()
        self._owner, self._answer = owner, answer
        self._asked: tuple[int, tuple[float, float]] | None = None
        self.note = Note("Run first. Then click on the image to see the evidence at that spot.")
        self.cards = QListWidget()
        self.cards.setViewMode(QListView.ViewMode.IconMode)
        self.cards.setMovement(QListView.Movement.Static)
        self.cards.setResizeMode(QListView.ResizeMode.Adjust)
        self.cards.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.cards.setIconSize(QSize(2 * _TILE[1] + _GAP, _TILE[0]))
        self.cards.setSpacing(3)
        self.cards.itemClicked.connect(self._visit)
        column(self.note, self.cards, parent=self).setContentsMargins(4, 6, 4, 4)
        for signal in (owner.session.finished, owner.session.reopened):
            signal.connect(self._clear)

    def showEvent(self, event: Any) -> None:
        if self._on_mouse not in (callbacks := self._owner.viewer.mouse_drag_callbacks):
            callbacks.append(self._on_mouse)

    def hideEvent(self, event: Any) -> None:
        """Also on closing, so that the viewer does not keep the widget alive."""
        if self._on_mouse in (callbacks := self._owner.viewer.mouse_drag_callbacks):
            callbacks.remove(self._on_mouse)

    def explain(self, position: tuple[float, ...]) -> None:
        """Explain a position in the viewer's coordinates."""
        session = self._owner.session
        if session.result is None or session.frame is None:
            return
        result = session.result
        self._asked = asked = session.frame.locate(position)

        def show(answer: tuple[str, list[Card]]) -> None:
            if asked is self._asked:
                self._show(*answer)

        self._owner.background.submit(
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
        if frame := self._owner.session.frame:
            frame.go_to(self._owner.viewer, card.data(Qt.ItemDataRole.UserRole))


def explain_regions(
    result: Cosegmentation, index: int, point: tuple[float, float]
) -> tuple[str, list[Card]]:
    row, column = (round(at) for at in point)
    regions = result.explain(index, (row, column))
    copies, item = result.values.by_name["copies"], result.images[index]
    spot = ((row + 0.5) / item.shape[0], (column + 0.5) / item.shape[1])
    rebuilt = pair(tile(copies[index], spot=spot), tile(result.puzzle(index)))
    cards = [(rebuilt, "The image, and its puzzle of matching pieces", index)]
    for region in regions:
        own = tile(copies[index], region.mask, spot)
        theirs = tile(copies[region.partner], region.partner_mask)
        cards.append((pair(own, theirs), _caption(region, result), region.partner))
    verdict = "object" if result.masks[index][row, column] else "background"
    better = sum(region.affinity > 0 for region in regions)
    text = (
        f"({row}, {column}) in {item.name} is {verdict}. Of its {len(regions)} best shared "
        f"regions, {better} match better than chance. Click a pair to go to the partner."
    )
    return text, cards


def _caption(region: SharedRegion, result: Cosegmentation) -> str:
    name = result.names[region.partner]
    name = name if len(name) <= 18 else f"{name[:8]}…{name[-9:]}"
    return f"{name}: affinity {region.affinity:.0f}{', mirrored' if region.mirrored else ''}"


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
