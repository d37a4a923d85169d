"""The layers of clustering."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.color import hsv2rgb

from ...images.pixels import resize
from ...pipeline.contact_sheet import contact_sheet, outlined
from ...pipeline.views import Figure, Planes, View
from ..cosegment.stages import MASK_COLOURS

Values = Mapping[str, Any]
_MATRIX_SIDE = 600


def sheet(values: Values) -> NDArray[np.uint8]:
    """All images, by cluster, each in a frame of its cluster's colour."""
    images, copies, clustering = values["images"], values["copies"], values["clusters"]
    order, masks = clustering.order, values.get("masks")
    hues = clustering.labels * 0.618 % 1  # the golden ratio keeps neighbours apart
    colours = hsv2rgb(np.stack([hues, np.full_like(hues, 0.75), np.ones_like(hues)], 1)) * 255

    def draw(place: int) -> NDArray[np.uint8]:
        index = order[place]
        picture = outlined(copies[index], masks[index]) if masks else copies[index]
        rim = max(picture.shape) // 25
        framed = np.full_like(picture, colours[index])
        framed[rim:-rim, rim:-rim] = picture[rim:-rim, rim:-rim]
        return framed

    captions = [f"{clustering.labels[index]}: {images[index].name}" for index in order]
    return contact_sheet(draw, [images[index].shape for index in order], captions)


def sharpening(values: Values) -> NDArray[np.float32]:
    """The affinity matrix after ever more searches, side by side, with images sorted by cluster."""
    graph, clustering = values["affinities"], values["clusters"]
    images, visits = graph.partners.shape
    side = min(images, _MATRIX_SIDE)
    place = np.argsort(clustering.order)[graph.order.indices] * side // images
    panels = []
    for seen in (1, max(visits // 6, 2), visits):
        links = graph.links(clustering.neighbours, seen).tocoo()
        panel = np.zeros((side, side), np.float32)
        np.maximum.at(panel, (place[links.row], place[links.col]), links.data)
        panel = resize(panel, (_MATRIX_SIDE,) * 2, nearest=True)
        panels.append(np.pad(panel, 3, constant_values=0.4))
    return np.hstack(panels)


def show_clusters(values: Values) -> list[View]:
    heat = {"colormap": "inferno", "contrast_limits": (0, 1)}
    return [Figure("affinities", lambda: sharpening(values), heat)]


def show_masks(values: Values) -> list[View]:
    views: list[View] = [
        Figure("contact sheet", lambda: sheet(values), {"rgb": True}, visible=True, height=3)
    ]
    if masks := values["masks"]:
        style = {"colormap": MASK_COLOURS, "opacity": 0.5}
        views.insert(0, Planes("masks", "labels", lambda i: masks[i].view(np.uint8), style, True))
    return views
