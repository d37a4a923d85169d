"""Plugins > Composition > Segment at a point."""

from collections.abc import Hashable, Sequence
from typing import Any, cast

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Points
from numpy.typing import NDArray

from ...common.errors import InputError
from ...images.item import Collection
from ...runs.result import Result
from ...viewer.inputs.marker import Marker
from ...viewer.inputs.sources import Source
from ...viewer.layers import arrange
from ...viewer.layers.frame import Frame
from ...viewer.layers.sparse import paintable, put, used_planes
from ...viewer.paintable import PaintableWidget
from ...viewer.panels.parts import button
from ...viewer.script import Argument
from ...viewer.session import ExtraInputs
from .inputs import CLICK, INDEX, POINT
from .settings import SAMPLE_POINT
from .stages import MASKS
from .task import SEGMENT_AT

_TIP = "Click near the middle of an object."


class _Clicker(Marker):
    """Each click runs at once."""

    def _changed(self, event: Any) -> None:
        if event.action in ("added", "changed") and len(self.layer.data):
            self._owner.run_on_mark()


class SegmentAtWidget(PaintableWidget):
    task = SEGMENT_AT
    opened = ("likelihood", "masks")
    advice = "Only a part, or too much? Move the size. Keep the segment before the next click."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.clicker = _Clicker(self, "Click on an object", _TIP, _points)
        tip = "Add the mask to a layer of kept segments, under a label of its own."
        self.keep_button = button("Keep this segment", tip, self._keep)
        self.keep_button.setEnabled(False)
        self.tools.addWidget(self.keep_button)
        self.session.finished.connect(lambda: self.keep_button.setEnabled(True))
        self._preset: tuple[Collection, Sequence[int]] | None = None
        self._kept: tuple[Frame, Labels] | None = None

    def extra_inputs(self) -> ExtraInputs:
        read, preset = self.clicker.reader(), self._preset

        def inputs(frame: Frame) -> dict[str, Hashable]:
            if mark := read(frame):
                return {CLICK.name: (mark.image, *mark.corners[0])}
            if preset and preset[0] == frame.images:
                return {CLICK.name: tuple(preset[1])}
            raise InputError('There is no point yet. Press "Click on an object", and click.')

        return inputs

    def script_arguments(self, result: Result) -> dict[str, Argument]:
        point = (result.values[INDEX],) * (len(result.images) > 1) + result.values[POINT]
        return {"point": Argument(f"point = {point!r}")}

    def with_masks(self, result: Result, masks: list[NDArray]) -> Result:
        return super().with_masks(result, cast(Any, masks[result.values[INDEX]]))

    def take_inputs(self, result: Result, source: Source) -> None:
        self._preset = result.images, (result.values[INDEX], *result.values[POINT])
        super().take_inputs(result, source)

    def demonstrate(self) -> None:
        if source := self.picker.source:
            self._preset = source.read().images, SAMPLE_POINT
        super().demonstrate()

    def _keep(self) -> None:
        try:
            values, frame = self.result_on_view().values, cast(Frame, self.session.frame)
        except InputError as error:
            self.status.complain(error)
            return
        layers = self.viewer.layers
        if not (self._kept and self._kept[0] == frame and self._kept[1] in layers):
            blank = paintable(frame, np.uint16)
            self._kept = frame, Labels(blank, name="kept segments", **frame.geometry.keywords())
            arrange.insert(self.viewer, self._kept[1], len(layers), select=False)
        kept = self._kept[1]
        planes = (kept.data[frame.place(index)] for index in used_planes(kept.data, frame))
        label = max((int(plane.max()) for plane in planes), default=0) + 1
        if label > np.iinfo(kept.data.dtype).max:
            self._kept = None
            full = f"{kept.name} holds label {label - 1}, the highest that it can."
            self.status.complain(InputError(f"{full} Press Keep again to start a new layer."))
            return
        plane = frame.crop(kept.data, values[INDEX])
        plane[values[MASKS] & (plane == 0)] = label  # earlier segments, and painting, stay
        put(kept.data, frame, values[INDEX], plane)
        kept.refresh()
        self.keep_button.setEnabled(False)
        self.status.say(f"Kept as label {label} of {kept.name}. Click on the next object.")


def _points(frame: Frame, **placing: Any) -> tuple[Layer, str]:
    return Points(name="point", size=max(frame.size) / 70, face_color="red", **placing), "add"
