"""Names the image on view, and keeps the view fitted to it."""

from collections.abc import Callable

import numpy as np
from qtpy.QtCore import Qt
from superqt import QElidingLabel

from ...pipeline.views import Figure
from ..layers.arrange import zoom_to
from ..qt.parts import single_shot
from .host import Host

_LAYOUT_MILLISECONDS = 100


class Caption(QElidingLabel):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self._host, session = host, host.session
        self._fitted: tuple | None = None
        self.detail: Callable[[int], str] = lambda _: ""  # news of one image, which comes first
        self._refit = single_shot(self, self._fit_anew)
        session.viewer.dims.events.point.connect(self.refresh)
        session.finished.connect(self.refresh)
        session.moved_on.connect(self._start)
        # A widget that opens with its run has yet to take its share of the window.
        session.reopened.connect(lambda: self._refit.start(_LAYOUT_MILLISECONDS))

    def refresh(self) -> None:
        """The user's zoom stays until there is an image of another size, or another figure."""
        session, writer = self._host.session, self._host.session.writer
        if not (frame := session.frame):
            return
        index = frame.on_view(session.viewer)
        item, place = frame.images[index], f"{index + 1} of {len(frame.images)}"
        start = f"{detail} · " if (detail := self.detail(index)) else ""
        self.setText(f"{start}{place}: {item.name} ({' x '.join(map(str, item.shape))})")
        views = {layer: writer.content(layer).view for layer in writer.layers()}
        figures = [
            at
            for at, view in views.items()
            if isinstance(view, Figure) and (view.visible or at.visible)
        ]
        wanted = item.shape, [views[layer].name for layer in figures]
        is_on_view = views and self._host.picker.source == session.source and not session.is_running
        if is_on_view and self._fitted not in (None, wanted):
            self._fitted = wanted
            extents = (layer.extent.world[:, -2:] for layer in figures)
            zoom_to(session.viewer, np.vstack([frame.corners(index), *extents]))

    def _start(self) -> None:
        if frame := self._host.session.frame:
            self._fitted = frame.size, []
            self.refresh()

    def _fit_anew(self) -> None:
        self._fitted = ()
        self.refresh()
