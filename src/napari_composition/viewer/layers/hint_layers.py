"""The layers that hold hints, and the images that each one belongs to."""

from weakref import WeakKeyDictionary

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels

from ...images.hints import BACKGROUND, OBJECT, Hints
from ...images.item import Collection
from ..sources.frame import Frame
from .content import checksums
from .drawing import label_colours
from .sparse import paintable, put

_COLOURS = {OBJECT: "#2ee66b", BACKGROUND: "#ff3d9a"}
_BRUSHES_ACROSS = 50
# Outlives the widget, so that strokes still count after it is closed and opened again.
FRAMES: WeakKeyDictionary[Labels, Frame] = WeakKeyDictionary()


def hints_layer(frame: Frame, hints: Hints, *, is_saved: bool = False) -> Labels:
    data = paintable(frame, np.uint8)
    for index, strokes in enumerate(hints):
        if strokes:
            put(data, frame, index, strokes.labels)
    layer = Labels(
        data,
        name="hints",
        colormap=label_colours(_COLOURS),
        opacity=0.9,
        metadata={"stage": "hints"},
        **frame.geometry.keywords(),
    )
    if is_saved and isinstance(data, np.ndarray):
        layer.metadata["as_saved"] = checksums(data)
    fit_brush(layer, frame)
    FRAMES[layer] = frame
    return layer


def fit_brush(layer: Labels, frame: Frame) -> None:
    layer.brush_size = max(2, round(np.sqrt(np.prod(frame.size)) / _BRUSHES_ACROSS))


def retire_hints(viewer: ViewerModel, images: Collection) -> None:
    """Earlier strokes on these images must not steer a run that has its own."""
    for layer in [each for each in viewer.layers if each in FRAMES]:
        layer.visible, layer.metadata["is_set_aside"] = False, True
        if set(images).isdisjoint(FRAMES[layer].images):
            continue
        del FRAMES[layer]
        if "as_saved" in layer.metadata and layer.metadata["as_saved"] == checksums(layer.data):
            viewer.layers.remove(layer)
        else:
            layer.name = "hints (earlier)"
