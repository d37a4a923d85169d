"""The stages of detection, and their layers."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from ...descriptors.stages import read_rgb
from ...images.pixels import resize, shape_with_area
from ...pipeline.contact_sheet import contact_sheet
from ...pipeline.inputs import IMAGES
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import OBJECT_COLOUR, Figure, Marks, Planes, View
from . import boxes, cues
from .boxes import as_likelihood
from .ensemble import Chance
from .inputs import TEMPLATE
from .sweep import base_zoom, sweep

_COLOUR = "#{:02x}{:02x}{:02x}".format(*OBJECT_COLOUR)
_TILE_AREA = 250**2


def show_descriptors(values: Values) -> list[View]:
    images, template, how = values[IMAGES], values[TEMPLATE], values[DESCRIPTORS]

    def draw(index: int) -> NDArray[np.uint8]:
        item = images[index]
        grid = cues.grid_shape(item.shape, base_zoom(template, how, item, 1))
        structure = cues.describe(read_rgb(item), grid, how.kind).structure
        return (127 + 127 * Chance.of(structure, 3).discount(structure)[0]).astype(np.uint8)

    return [
        Planes("descriptors", "image", draw, {"rgb": True}),
        Figure("template", template.picture, {"rgb": True}, visible=True),
    ]


def show_likelihood(values: Values) -> list[View]:
    sweeps = values[LIKELIHOOD]
    style = {"colormap": "magma", "contrast_limits": (0, 1), "opacity": 0.75}
    return [Planes("likelihood", "image", lambda index: as_likelihood(sweeps[index].map), style)]


def show_boxes(values: Values) -> list[View]:
    found = values[BOXES]

    def sides(index: int) -> tuple[NDArray, Mapping[str, NDArray]]:
        corners = found[index].boxes[:, [[0, 1], [0, 3], [2, 3], [2, 1]]] - 0.5
        lines = np.stack([corners, np.roll(corners, -1, 1) - corners], 2).reshape(-1, 2, 2)
        return lines, {"score": found[index].scores.repeat(4)}

    def captions(index: int) -> tuple[NDArray, Mapping[str, NDArray]]:
        top, left, _, right = found[index].boxes.T
        return np.c_[top, (left + right) / 2], {"score": found[index].scores}

    width = max(0.5, np.sqrt(np.prod(values[TEMPLATE].shape)) / 40)
    lines = {"edge_color": _COLOUR, "edge_width": width, "vector_style": "line", "opacity": 1}
    text = {"string": "{score:.2f}", "color": "white", "size": 10, "anchor": "upper_left"}
    dots = {"text": text, "size": 2 * width, "face_color": _COLOUR, "border_width": 0}
    return [
        Marks("boxes", "vectors", sides, lines, visible=True),
        Marks("scores", "points", captions, dots, visible=True),
    ]


def overview(values: Values) -> NDArray[np.uint8]:
    """A contact sheet of all images, each with its boxes."""
    images, found = values[IMAGES], values[BOXES]

    def draw(index: int) -> NDArray[np.uint8]:
        shape = images[index].shape
        rgb = resize(read_rgb(images[index]), shape_with_area(shape, _TILE_AREA))
        boxes = found[index].boxes * np.tile(np.divide(rgb.shape[:2], shape), 2)
        for top, left, bottom, right in np.rint(boxes).astype(int).tolist():
            cv2.rectangle(rgb, (left, top), (right, bottom), OBJECT_COLOUR, 2)
        return rgb

    return contact_sheet(draw, [item.shape for item in images], [item.name for item in images])


# Only settles how to describe: the descriptors of many images would not fit in memory.
DESCRIPTORS = Stage(
    "descriptors",
    "Descriptors",
    lambda job, settings, *_: settings.model_copy(),
    (IMAGES, TEMPLATE),
    show_descriptors,
    0.01,
    seeded=False,
)
_INPUTS = (IMAGES, TEMPLATE, DESCRIPTORS)
LIKELIHOOD = Stage("likelihood", "Likelihood", sweep, _INPUTS, show_likelihood, seeded=False)
CANDIDATES = Stage(
    "candidates",
    "Candidates",
    boxes.choose,
    (*_INPUTS, LIKELIHOOD),
    lambda _: [],
    0.2,
    seeded=False,
)
BOXES = Stage("boxes", "Boxes", boxes.keep, (CANDIDATES,), show_boxes, 0.01, seeded=False)
