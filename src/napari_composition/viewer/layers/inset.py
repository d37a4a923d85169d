"""A picture that lies over a window of the image on view, and above the results."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Image
from numpy.typing import NDArray

from ...images.axes import Window
from ...images.limits import MIN_SIDE
from ..sources.frame import Frame
from . import arrange
from .writer import LayerWriter


def window_on_view(writer: LayerWriter, frame: Frame) -> tuple[int, Window]:
    """The image on view, and the part of it that is in sight, or else the nearest part."""
    places = [frame.locate(tuple(corner)) for corner in arrange.corners_on_view(writer.viewer)]
    index, points = frame.on_view(writer.viewer), np.array([point for _, point in places])
    shape = np.array(frame.images[index].shape)
    start = np.floor(points.min(0)).clip(0, shape - MIN_SIDE).astype(int)
    stop = np.ceil(points.max(0) + 1).clip(start + MIN_SIDE, shape).astype(int)
    if writer.viewer.dims.ndisplay == 3:
        start, stop = 0 * shape, shape
    return index, tuple(map(slice, start.tolist(), stop.tolist()))


class Inset:
    def __init__(self, writer: LayerWriter, name: str, tip: str) -> None:
        self._writer, self._name = writer, name
        self._metadata = {"stage": name, "task": writer.task, "tip": tip}

    @property
    def layer(self) -> Image | None:
        return next(
            (at for at in self._writer.viewer.layers if at.metadata == self._metadata), None
        )

    @property
    def is_shown(self) -> bool:
        return self.layer is not None

    def show(
        self,
        frame: Frame,
        picture: NDArray,
        corner: tuple[int, int],
        zoom: float,
        style: Mapping[str, Any],
    ) -> None:
        """`zoom` is the picture's pixels to each of the image's."""
        viewer, layer = self._writer.viewer, self.layer
        keywords = {**frame.geometry.plane().keywords(zoom, corner), **style}
        if layer is not None and (layer.data.ndim, layer.dtype) == (picture.ndim, picture.dtype):
            layer.data = picture
            for name, value in keywords.items():
                setattr(layer, name, value)
            return
        self.hide()
        layer = Image(
            picture, name=self._name, rgb=picture.ndim == 3, metadata={**self._metadata}, **keywords
        )
        arrange.insert(viewer, layer, len(viewer.layers), select=False)

    def to_top(self) -> None:
        layers = self._writer.viewer.layers
        if (layer := self.layer) is not None and layers[-1] is not layer:
            layers.move(layers.index(layer), len(layers))

    def hide(self) -> None:
        if (layer := self.layer) is not None:
            self._writer.remove(layer)
