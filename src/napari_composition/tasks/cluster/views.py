"""The layers that clustering shows, for images and for videos."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from skimage.color import hsv2rgb

from ...images.pixels import resize
from ...pipeline.contact_sheet import contact_sheet
from ...pipeline.views import Figure
from .cuts import Clustering, Sorting
from .graph import Graph

_MATRIX_SIDE = 600


def sheet(
    clustering: Sorting,
    picture_of: Callable[[int], NDArray],
    shapes: Sequence[tuple[int, int]],
    names: Sequence[str],
) -> NDArray[np.uint8]:
    """All images or videos by cluster, each in a frame of its cluster's colour."""
    order, labels = clustering.order, clustering.labels
    hues = labels * 0.618 % 1  # the golden ratio keeps neighbours apart
    colours = hsv2rgb(np.stack([hues, np.full_like(hues, 0.75), np.ones_like(hues)], 1)) * 255

    def draw(place: int) -> NDArray[np.uint8]:
        picture = picture_of(order[place])
        rim = max(picture.shape) // 25
        framed = np.full_like(picture, colours[order[place]])
        framed[rim:-rim, rim:-rim] = picture[rim:-rim, rim:-rim]
        return framed

    captions = [f"{labels[index]}: {names[index]}" for index in order]
    return contact_sheet(draw, [shapes[index] for index in order], captions)


def sheet_view(draw: Callable[[], NDArray]) -> Figure:
    tip = "Frames of one colour are one cluster, whose most typical member comes first."
    return Figure("contact sheet", draw, {"rgb": True}, visible=True, height=3, tip=tip)


def matrix_view(graph: Graph, clustering: Clustering) -> Figure:
    def draw() -> NDArray[np.float32]:
        images, searches = graph.partners.shape
        side = min(images, _MATRIX_SIDE)
        place = np.argsort(clustering.order)[graph.order.indices] * side // images
        panels = []
        for seen in (1, max(searches // 6, 2), searches):
            links = graph.links(clustering.neighbours, seen).tocoo()
            panel = np.zeros((side, side), np.float32)
            np.maximum.at(panel, (place[links.row], place[links.col]), links.data)
            panel = resize(panel, (_MATRIX_SIDE,) * 2, nearest=True)
            panels.append(np.pad(panel, 3, constant_values=0.4))
        return np.hstack(panels)

    tip = "The affinity matrix after ever more searches. Each clear cluster is a bright square."
    return Figure("affinities", draw, {"colormap": "inferno", "contrast_limits": (0, 1)}, tip=tip)
