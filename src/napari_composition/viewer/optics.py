"""Plugins > Composition > Dehaze, Deblur and Upscale."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, cast
from weakref import WeakSet

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer, Points, Shapes
from qtpy.QtWidgets import QCheckBox

from ..optics.intensities import Intensities
from ..optics.restored import Restored
from ..runs.result import Result
from ..tasks.deblur.task import DEBLUR
from ..tasks.dehaze.task import DEHAZE
from ..tasks.upscale.task import UPSCALE
from .inputs.marker import Marker
from .inputs.sources import Source
from .layers.frame import Frame
from .panels.parts import set_tip
from .script import Argument
from .session import ExtraInputs
from .task_widget import TaskWidget

_PICK_RADIUS = 2


class RestoringWidget(TaskWidget):
    """Shows the result like its input, and says why an image was left alone."""

    opened = ("result",)
    advice = "Hide the result to compare it with the input."
    keywords: ClassVar[Mapping[str, str]] = {}  # the call's keyword for each further input

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self._styled: WeakSet[Layer] = WeakSet()
        self.session.finished.connect(self._match_input)
        self.session.finished.connect(self._report)

    def script_arguments(self, result: Result) -> dict[str, Argument]:
        given = {keyword: result.values.by_name[name] for name, keyword in self.keywords.items()}
        return {k: Argument(f"{k} = {value!r}") for k, value in given.items() if value is not None}

    def _report(self) -> None:
        if notes := [note for note in cast(Restored, self.session.result).notes if note]:
            others = (
                f" {len(notes) - 1} more changed little or not at all." if len(notes) > 1 else ""
            )
            self.status.say(notes[0] + others)

    def _match_input(self) -> None:
        frame = cast(Frame, self.session.frame)
        source = None if frame.needs_stack else frame.sources[0]
        for layer in self.session.writer.layers():
            if not layer.metadata["is_result"] or layer in self._styled:
                continue
            self._styled.add(layer)
            self.viewer.reset_view()  # a kernel stands beside the image
            if isinstance(source, Image) and layer.dtype == source.dtype:
                for name in ("contrast_limits_range", "contrast_limits", "gamma", "colormap"):
                    setattr(layer, name, getattr(source, name))


class DehazeWidget(RestoringWidget):
    task = DEHAZE
    keywords: ClassVar = {"given_airlight": "airlight"}

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.marker = Marker(
            self,
            "Pick the airlight",
            "Click where the haze is thickest, such as the sky just above the horizon.",
            _points,
        )

    def extra_inputs(self) -> ExtraInputs:
        read = self.marker.reader()

        def inputs(frame: Frame) -> dict[str, Hashable]:
            if (mark := read(frame)) is None:
                return {"given_airlight": self.preset(frame, "given_airlight")}
            picture = Intensities.read(frame.images[mark.image])
            last = np.array(picture.pixels.shape[:2]) - 1
            centre = np.rint(mark.corners[0]).clip(0, last).astype(int)
            near = tuple(slice(max(0, at - _PICK_RADIUS), at + _PICK_RADIUS + 1) for at in centre)
            colour = np.median(picture.unit(picture.channels[near]), (0, 1))
            return {"given_airlight": tuple(colour.tolist())}

        return inputs


class DeblurWidget(RestoringWidget):
    task = DEBLUR
    keywords: ClassVar = {"region": "region", "reference": "reference"}

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.marker = Marker(
            self,
            "Draw a rectangle",
            "Drag round a part with strong edges. Its blur is removed from the whole image.",
            _shapes,
        )
        self.shared = QCheckBox("One kernel for all images")
        set_tip(self.shared, "Taken from the image with the rectangle, or else from the first.")
        self.shared.toggled.connect(self.rerun_soon)
        self.tools.addWidget(self.shared)

    def extra_inputs(self) -> ExtraInputs:
        read, is_shared = self.marker.reader(), self.shared.isChecked()

        def inputs(frame: Frame) -> dict[str, Hashable]:
            region, index = (self.preset(frame, name) for name in self.keywords)
            if (mark := read(frame)) is not None:
                edges = np.concatenate([mark.corners.min(0), mark.corners.max(0) + 1])
                region, index = tuple(np.rint(edges).astype(int).tolist()), mark.image
            return {"region": region, "reference": (index or 0) if is_shared else None}

        return inputs

    def take_inputs(self, result: Result, source: Source) -> None:
        self.shared.setChecked(result.values.by_name["reference"] is not None)
        super().take_inputs(result, source)


class UpscaleWidget(RestoringWidget):
    task = UPSCALE


def _points(frame: Frame, **placing: Any) -> tuple[Layer, str]:
    size = max(frame.size) / 50
    return Points(name="picked airlight", size=size, face_color="red", **placing), "add"


def _shapes(frame: Frame, **placing: Any) -> tuple[Layer, str]:
    style = {
        "face_color": "transparent",
        "edge_color": "yellow",
        "edge_width": max(frame.size) / 300,
    }
    return Shapes(name="kernel region", **style, **placing), "add_rectangle"
