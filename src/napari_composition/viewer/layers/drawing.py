"""Turns a view into the data and keywords of a layer. Touches no layer, so any thread will do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from napari.utils.colormaps import Colormap, CyclicLabelColormap
from numpy.typing import NDArray

from ...common.errors import InputError
from ...formats.intake import by_windows
from ...images.item import Item
from ...images.lazy_pictures import Drawn, Places, sampled
from ...images.pixels import as_plane, resize, to_rgb8, value_ranges
from ...pipeline.views import Figure, Marks, Planes, View
from ..sources.frame import Frame
from .content import checksums
from .pyramids import Pyramid, pyramid
from .sparse import paintable

# napari compiles kernels of its own for labels of over 16 bits. The rest is room to paint more.
_LARGEST_NARROW = 60_000
_RANGED_SIDE = 512  # of the copy of a large image that sets its contrast
_SIDE_FIGURE_GAP = 0.03  # of the images' width


@dataclass(frozen=True)
class Drawing:
    kind: str
    data: Any
    placing: dict[str, Any]
    extras: dict[str, Any] = field(default_factory=dict)  # further attributes of the layer
    checksums: list[int] = field(default_factory=list)  # of labels that may be painted on


def is_editable(view: View, frame: Frame) -> bool:
    """Users may paint on a task's main result, and on any view with a role."""
    is_plain = isinstance(view, Planes) and not view.steps and view.zoom == 1 and not frame.is_large
    return is_plain and getattr(view, "kind", "") == "labels" and (view.visible or has_role(view))


def has_role(view: View) -> bool:
    return isinstance(view, Planes) and bool(view.role)


def is_drawn_late(view: View) -> bool:
    """Whether its `sketch` stands in for it until it is shown."""
    return not view.visible and (has_role(view) or not isinstance(view, Planes))


def draw(view: View, frame: Frame, focus: int = 0) -> Drawing:
    if isinstance(view, Figure):
        return _figure(view, frame, view.draw())
    if isinstance(view, Marks):
        return _marks(view, frame)
    if is_editable(view, frame):
        return _editable(view, frame, focus)
    geometry = frame.geometry.with_slider("round") if view.steps else frame.geometry
    return Drawing(view.kind, _lazy(view, frame, focus), geometry.keywords(view.zoom))


def sketch(view: View, frame: Frame, focus: int = 0) -> Drawing:
    """Like `draw`, but hidden figures and marks, which cannot be lazy, are left blank."""
    if not is_drawn_late(view):
        return draw(view, frame, focus)
    if isinstance(view, Planes):
        return Drawing(view.kind, _lazy(view, frame, focus), frame.geometry.keywords())
    if isinstance(view, Figure):
        return _figure(view, frame, np.zeros((2, 2, 3) if view.style.get("rgb") else (2, 2), "u1"))
    ndim = len(frame.lead) + 2
    shape = (0, ndim) if view.kind == "points" else (0, 2, ndim)
    return Drawing(view.kind, np.zeros(shape), frame.geometry.keywords())


def stack_view(frame: Frame) -> Planes:
    """The input images themselves, in one dtype however they are mixed."""

    def picture(index: int) -> Any:
        if (item := frame.images[index]).is_tiled:
            return _rgb8_on_demand(item)
        return _as_rgb8(item, frame.colormaps.get(item)).reshape(*item.shape, -1)

    tip = "The images that the task reads, each in the top left corner of its plane."
    return Planes("images", "image", picture, {"rgb": True}, True, tip=tip)


def fitted(picture: NDArray, view: Planes, item: Item) -> NDArray:
    """One picture of a view, stretched over its image."""
    if not item.is_volume:
        return _fitted_plane(picture, view, item)
    planes = (_plane_at(picture, item, depth) for depth in range(item.shape[0]))
    return np.stack([_fitted_plane(plane, view, item) for plane in planes])


def _plane_at(picture: NDArray, item: Item, depth: int) -> NDArray:
    """A volume's picture may have any number of planes. A flat one serves at all depths."""
    if picture.ndim == 2:
        return picture
    return picture[int((depth + 0.5) * len(picture) / item.shape[0])]


def _fitted_plane(picture: NDArray, view: Planes, item: Item) -> NDArray:
    shape = tuple(side * view.zoom for side in item.shape[-2:])
    if view.kind != "labels":
        return resize(picture, shape)
    if picture.dtype.itemsize > 2:
        picture = picture.astype(np.uint16 if picture.max() < 2**16 else np.uint32)
    return resize(picture.view(np.uint8) if picture.dtype == bool else picture, shape, nearest=True)


def _label_type(view: Planes, largest: int = 0) -> np.dtype:
    is_painted_wide = any(own and np.dtype(own.dtype).itemsize > 2 for own in view.corrections)
    is_wide = is_painted_wide or max(view.largest, largest) > _LARGEST_NARROW
    return np.dtype(np.uint32 if is_wide else np.uint16)


def label_colours(colours: Mapping[Any, str]) -> CyclicLabelColormap:
    """For labels 1, 2, ... A direct colormap would freeze napari while it compiles a kernel."""
    labels = sorted(filter(None, colours))
    return CyclicLabelColormap(colors=["transparent", *(colours[label] for label in labels)])


def _as_rgb8(item: Item, colormap: Colormap | None) -> NDArray[np.uint8]:
    try:
        pixels = as_plane(item.read(), item.is_volume)
    except InputError:  # the run reports it
        return np.zeros((*item.shape, 3), np.uint8)
    if colormap is not None and pixels.ndim == 2:
        colours = np.rint(255 * colormap.map(np.linspace(0, 1, 256))[:, :3]).astype(np.uint8)
        return colours[to_rgb8(pixels)[..., 0]]
    is_ready = pixels.dtype == np.uint8 and item.is_rgb
    return pixels if is_ready else to_rgb8(pixels, is_rgb=item.is_rgb)


def _rgb8_on_demand(item: Item) -> Drawn:
    """Its `at` adds an axis of colours."""

    def read(places: Places) -> NDArray:
        load = by_windows(item).load
        return as_plane(sampled(load, (item.shape, *item.stored_levels), places), item.is_volume)

    spread = tuple(np.arange(0, side, side // _RANGED_SIDE + 1) for side in item.shape)
    ranges = cache(lambda: value_ranges(read(spread), is_rgb=item.is_rgb))

    def draw(places: Places) -> NDArray:
        pixels = read(places)
        if not (pixels.dtype == np.uint8 and item.is_rgb):
            pixels = to_rgb8(pixels, is_rgb=item.is_rgb, ranges=ranges())
        return pixels.reshape(*map(len, places), -1)

    return Drawn(item.shape, np.dtype(np.uint8), draw)


def _editable(view: Planes, frame: Frame, focus: int) -> Drawing:
    def picture(index: int) -> NDArray:
        return fitted(view.draw(index), view, frame.images[index])

    first = picture(focus)
    dtype = _label_type(view, int(first.max())) if view.role == "labels" else first.dtype
    data = paintable(frame, dtype, lambda index: first if index == focus else picture(index))
    sums = checksums(data) if isinstance(data, np.ndarray) else []
    return Drawing(view.kind, data, frame.geometry.keywords(), checksums=sums)


def _lazy(view: Planes, frame: Frame, focus: int) -> da.Array | Pyramid:
    pictures: Callable[[int], NDArray] = lru_cache(maxsize=2)(view.draw)
    colours = (3,) if view.style.get("rgb") else ()
    if view.kind == "labels":
        dtype: np.dtype = _label_type(view)
    elif view.visible:  # a restored image keeps its dtype; it is about to be drawn anyway
        dtype = pictures(focus).dtype
    else:
        dtype = np.dtype(np.uint8 if colours else np.float32)
    if frame.is_tiled and not is_editable(view, frame):
        return pyramid(view.draw, frame, dtype, colours)
    rounds = (view.steps,) if view.steps else ()
    lead = (*rounds, *frame.lead, *frame.size[:-2])  # a volume is drawn plane by plane too
    shape = (*(side * view.zoom for side in frame.size[-2:]), *colours)

    def block(block_id: tuple[int, ...]) -> NDArray:
        place = block_id[len(rounds) :][: len(frame.lead)]
        index = int(np.ravel_multi_index(place, frame.lead)) if place else 0
        picture = pictures(index)[block_id[0]] if view.steps else pictures(index)
        if (item := frame.images[index]).is_volume:
            if (depth := block_id[len(lead) - 1]) >= item.shape[0]:
                return np.zeros((1,) * len(lead) + shape, dtype)
            picture = _plane_at(picture, item, depth)
        picture = _fitted_plane(picture, view, item)
        if colours:  # grey and RGBA images may be among them
            picture = np.atleast_3d(picture)[..., :3]
        plane = np.zeros(shape, dtype)
        plane[: picture.shape[0], : picture.shape[1]] = picture
        return plane.reshape((1,) * len(lead) + shape)

    chunks = (*((1,) * count for count in lead), *((side,) for side in shape))
    return da.map_blocks(block, chunks=chunks, meta=np.empty((), dtype), name=uuid4().hex)


def _figure(view: Figure, frame: Frame, picture: NDArray) -> Drawing:
    """A visible figure stands beside the images. A hidden one covers them when it is shown."""
    (height, width), geometry = frame.size[-2:], frame.geometry.plane()
    if view.visible:
        zoom = len(picture) / (height * view.height)
        corner = (0, width * (1 + _SIDE_FIGURE_GAP))
        return Drawing("image", picture, geometry.keywords(zoom, corner))
    zoom = max(picture.shape[0] / height, picture.shape[1] / width)
    spare = (round(height * zoom) - picture.shape[0], round(width * zoom) - picture.shape[1])
    margins = [(side // 2, side - side // 2) for side in spare] + [(0, 0)] * (picture.ndim - 2)
    return Drawing("image", np.pad(picture, margins), geometry.keywords(zoom))


def _marks(view: Marks, frame: Frame) -> Drawing:
    marks, tables = [], []
    for index in range(len(frame.images)):
        coordinates, table = view.draw(index)
        place = np.zeros((*coordinates.shape[:-1], len(frame.lead)))
        # A vector is a start and a direction, and its direction stays within the image.
        (place[:, 0] if view.kind == "vectors" else place)[:] = frame.place(index)
        marks.append(np.concatenate([place, coordinates], -1))
        tables.append(table)
    features = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    data, placing = np.concatenate(marks), frame.geometry.keywords()
    if view.kind != "tracks":
        return Drawing(view.kind, data, placing, {"features": features})
    # napari's tracks have time as their first axis, and at most three more.
    if frame.ndim > 4 or max(frame.lead[1:], default=1) > 1 or not len(data):
        return Drawing("points", data, placing, {"features": features})
    parents = dict(zip(features["track"].tolist(), features["parent_track"].tolist(), strict=True))
    graph = {track: [parent] for track, parent in parents.items() if parent in parents}
    extras = {"features": features, "graph": graph}
    return Drawing("tracks", np.c_[features["track"], data], placing, extras)
