"""The choice between the region on view and everything, for images that go through tiles."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.compat import isalive
from qtpy.QtWidgets import QLabel, QWidget

from ...images.item import Item
from ...images.levels import ends_of
from ...pipeline.values import Values
from ...viewer.inputs.picker import Picker
from ...viewer.layers.arrange import corners_on_view
from ...viewer.qt.parts import button, row, single_shot
from ...viewer.sources.frame import Frame
from ...viewer.sources.source import Source
from .inputs import REGION, Region, region_of

# In diameters of an object: what takes about a second.
_WIDEST = {2: (56, 56), 3: (2, 9, 9)}
_FIRST_DIAMETER = 20  # pixels, until a run has found it
_SETTLE_MILLISECONDS = 400


class RegionPicker(Picker):
    """While `on_view` is down, each run searches what is on view, and so does moving away."""

    def add_controls(self) -> None:
        tip = "Search only the middle of the view, which is quick. It follows as you move."
        self.on_view = button("Region on view", tip, self._choose_view, checkable=True)
        tip = "Search all of the image. Export then saves all its objects."
        self.everything = button("Everything", tip, self._choose_all, checkable=True)
        self.panel = QWidget()
        row(QLabel("Search"), self.on_view, self.everything, parent=self.panel)
        self.host.tools.addWidget(self.panel)
        self.panel.hide()
        self._start_over()
        self.timer = single_shot(self, self._follow)
        self.host.picker.changed.connect(self._start_over)
        for event in (
            self.host.viewer.scene.camera.events.center,
            self.host.viewer.dims.events.point,
        ):
            event.connect(self._follow_soon)

    def reader(self) -> Callable[[Frame], Region]:
        taken, is_on, seen = super().reader(), self.on_view.isChecked(), self._seen()
        result, last = self.host.session.result, self.host.session.frame

        def read(frame: Frame) -> Region:
            if not (is_on and frame.is_tiled) or taken(frame):
                return taken(frame)
            ends = _region(frame, seen, earlier := result if frame == last else None)
            if earlier and (old := earlier.values[REGION]):  # which spares a new search
                start, stop = np.reshape(old, (-1, 2)).T
                if (start <= ends[0]).all() and (ends[1] <= stop).all():
                    return old
            return tuple(ends.T.ravel().tolist())

        return read

    def take(self, inputs: Values, source: Source) -> None:
        super().take(inputs, source)
        self._set(bool(inputs[REGION]))

    def _set(self, is_on_view: bool) -> None:
        self.on_view.setChecked(is_on_view)
        self.everything.setChecked(not is_on_view)

    def _start_over(self) -> None:
        self._set(True)

    def _choose_view(self) -> None:
        self._choose(True)

    def _choose_all(self) -> None:
        self._choose(False)

    def _choose(self, is_on_view: bool) -> None:
        self.taken = (), None
        self._set(is_on_view)
        self.host.run(reread=False)

    def _seen(self) -> NDArray:
        viewer = self.host.viewer
        return corners_on_view(viewer) if viewer.layers else np.empty((0, 2))

    def _follow_soon(self) -> None:
        if isalive(self) and self.on_view.isChecked() and not self.panel.isHidden():
            self.timer.start(_SETTLE_MILLISECONDS)

    def _follow(self) -> None:
        """Only once the middle of the view has left the region, so a row can lead to its object."""
        result, frame, seen = self.host.session.result, self.host.session.frame, self._seen()
        if not (
            self.on_view.isChecked() and result and frame and result.values[REGION] and len(seen)
        ):
            return
        index, middle = frame.locate(tuple(seen.mean(0)))
        item = frame.images[index]
        start, stop = ends_of(region_of(item, result.values[REGION]))
        pixel = np.rint(middle).clip(0, np.subtract(item.shape, 1))
        if not ((start <= pixel) & (pixel < stop)).all():
            self.taken = (), None
            self.host.rerun_soon()


def _region(frame: Frame, seen: NDArray, earlier: Any) -> NDArray:
    """Its start and its stop. It lies in all the images, as every one is searched there."""
    shape = np.min([item.shape for item in frame.images], 0)
    index = frame.locate(tuple(seen.mean(0)))[0] if len(seen) else 0
    sides, middle = _widest(frame.images[index], earlier and earlier.diameters[index]), shape / 2
    if len(seen):
        points = np.array([frame.locate(tuple(corner))[1] for corner in seen]) + 0.5
        middle, spans = points.mean(0), np.ptp(points, axis=0)
        sides = np.where(spans > 1, np.minimum(spans, sides), sides)
    sides = np.minimum(np.ceil(sides), shape)
    start = np.clip(np.round(middle - sides / 2), 0, shape - sides)
    return np.array([start, start + sides], int)


def _widest(item: Item, diameter: float | None) -> NDArray:
    spacing = np.abs(item.placement.scale)
    return np.divide(_WIDEST[len(spacing)], spacing) * (diameter or _FIRST_DIAMETER * spacing.min())
