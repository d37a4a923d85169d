"""The layers that hold examples and false objects, and the images that each one belongs to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Labels, Points, Shapes
from numpy.typing import NDArray

from ...common.errors import InputError
from ...images.item import Item
from ...images.limits import needs_tiles
from ...images.sparse_labels import SparseLabels, sparse
from ..sources.frame import Frame
from .sparse import paintable, put, used_planes
from .sparse_marks import filled, marked, split, traced

Role = Literal["clicks", "outlines", "negatives"]
Marks = Any  # of one image: None, labels for outlines, and else (n, ndim) pixels
NAMES: dict[Role, str] = {
    "clicks": "clicked examples",
    "outlines": "examples",
    "negatives": "false objects",
}
_STYLES = {
    "clicks": {"face_color": "#2ee66b", "symbol": "disc"},
    "outlines": {"face_color": "#2ee66b55", "edge_color": "#2ee66b"},
    "negatives": {"face_color": "#ff3d9a", "symbol": "x"},
}
_CLICKS_ACROSS = 40
_SCREEN_SIZES = (2, 18)  # the least and the most pixels that a click takes, at any zoom
_SERIALS = count()


@dataclass(frozen=True)
class Sheet:
    """What a layer of marks is for. Of two that cover an image, the later one counts."""

    role: Role
    frame: Frame
    serial: int


# Outlives the widget, so that marks still count after it is closed and opened again.
SHEETS: WeakKeyDictionary[Any, Sheet] = WeakKeyDictionary()


def marks_layer(role: Role, frame: Frame, marks: Sequence[Marks] = ()) -> Labels | Points | Shapes:
    keywords = {"name": NAMES[role], "metadata": {"stage": "marks"}, **frame.geometry.keywords()}
    given = {index: own for index, own in enumerate(marks) if own is not None}
    if role == "outlines" and frame.is_tiled:
        polygons = [
            np.array([(*frame.place(index), *corner) for corner in ring], float)
            for index, own in given.items()
            for ring in traced(sparse(own))
        ]
        layer = Shapes(polygons, ndim=frame.ndim, shape_type="polygon", **_STYLES[role], **keywords)
    elif role == "outlines":
        data = paintable(frame, np.uint16)
        for index, labels in given.items():
            put(data, frame, index, labels)
        layer = Labels(data, opacity=0.9, **keywords)
        layer.brush_size, layer.preserve_labels = 1, True
        layer.selected_label = 1 + max((int(own.max()) for own in given.values()), default=0)
    else:
        places = [(*frame.place(index), *at) for index, own in given.items() for at in own]
        layer = Points(
            np.reshape(places, (-1, frame.ndim)).astype(float),
            size=max(frame.size[-2:]) / _CLICKS_ACROSS,
            border_color="black",
            border_width=0.06,
            canvas_size_limits=_SCREEN_SIZES,
            **_STYLES[role],
            **keywords,
        )
    SHEETS[layer] = Sheet(role, frame, next(_SERIALS))
    return layer


def marks_reader(layers: Sequence[Any]) -> Callable[[Frame], list[Marks]]:
    """For layers of one role, oldest first. The function may run on any thread."""
    held = [(SHEETS[at], at.data if isinstance(at, Labels) else at.data.copy()) for at in layers]
    return partial(_read, held)


def marked_images(layer: Any) -> list[Item]:
    frame = SHEETS[layer].frame
    marks = marks_reader([layer])(frame)
    return [item for item, own in zip(frame.images, marks, strict=True) if own is not None]


def as_labels(outlines: Marks, clicks: Marks, shape: tuple[int, ...]) -> Marks:
    """Each click is a label of one pixel, after those of the outlines."""
    if clicks is None:
        return outlines
    if needs_tiles(shape):
        return marked(shape, [*([] if outlines is None else outlines.pixels()), *clicks[:, None]])
    labels = np.zeros(shape, np.int32) if outlines is None else np.array(outlines, np.int32)
    clicks = clicks[labels[*clicks.T] == 0]  # an outline says more than a click in it
    labels[*clicks.T] = labels.max() + 1 + np.arange(len(clicks))
    return labels


def outlines_and_clicks(labels: Marks) -> tuple[Marks, Marks]:
    """Undoes `as_labels`."""
    if labels is None:
        return None, None
    if isinstance(labels, SparseLabels):
        return split(labels)
    is_click = (np.bincount(labels.ravel()) == 1)[labels] & (labels > 0)
    outlines, clicks = np.where(is_click, 0, labels), np.argwhere(is_click)
    clicks = clicks[np.argsort(labels[is_click])]
    return outlines if outlines.any() else None, clicks if len(clicks) else None


def _read(held: list[tuple[Sheet, Any]], frame: Frame) -> list[Marks]:
    marks: list[Marks] = [None] * len(frame.images)
    for sheet, data in held:
        own = _outlines(sheet.frame, data) if sheet.role == "outlines" else _clicks(sheet, data)
        images = sheet.frame.images
        by_pixels = {item.key: at for at, item in enumerate(images)}
        by_name = {(item.name, item.key): at for at, item in enumerate(images)}
        is_same = images == frame.images
        for index, item in enumerate(frame.images):
            at = index if is_same else by_name.get((item.name, item.key), by_pixels.get(item.key))
            if at is not None and images[at].shape == item.shape:
                marks[index] = own.get(at)
    return marks


def _outlines(frame: Frame, data: Any) -> dict[int, Marks]:
    if frame.is_tiled:
        return filled(frame, data)
    if data.shape != (shape := (*frame.lead, *frame.size)):
        raise InputError(f"The examples layer has shape {data.shape}, but its images {shape}.")
    planes = {index: frame.crop(data, index) for index in used_planes(data, frame)}
    return {index: plane for index, plane in planes.items() if plane.any()}


def _clicks(sheet: Sheet, data: NDArray) -> dict[int, NDArray]:
    """Those beside the images do not count."""
    frame, found = sheet.frame, dict[int, list[NDArray]]()
    for place, pixel in zip(
        *np.split(np.rint(data).astype(int), [len(frame.lead)], 1), strict=True
    ):
        index = int(np.ravel_multi_index(place, frame.lead, mode="clip")) if frame.lead else 0
        if ((pixel >= 0) & (pixel < frame.images[index].shape)).all():
            found.setdefault(index, []).append(pixel)
    return {index: np.array(pixels) for index, pixels in found.items()}
