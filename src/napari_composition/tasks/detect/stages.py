"""The stages of detection, and their layers."""

from collections.abc import Callable, Iterable, Mapping
from itertools import repeat

import cv2
import numpy as np
from numpy.typing import NDArray

from ...descriptors.stages import descriptors_view, read_rgb
from ...execution.job import Job
from ...images.pixels import resize, shape_with_area
from ...pipeline.contact_sheet import contact_sheet
from ...pipeline.inputs import IMAGES
from ...pipeline.stages import SettingsOf, Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, OBJECT_COLOUR, Figure, Marks, Planes, View
from . import boxes, cues
from .boxes import as_likelihood
from .ensemble import Whitening
from .inputs import TEMPLATE
from .settings import TemplateDescriptors
from .sweep import base_zoom, sweep

_COLOUR = "#{:02x}{:02x}{:02x}".format(*OBJECT_COLOUR)
_TILE_AREA, _CANVAS_AREA = 250**2, 700**2
_DESCRIPTORS: SettingsOf[TemplateDescriptors] = SettingsOf("descriptors")


def likelihood_view(draw: Callable[[int], NDArray]) -> Planes:
    tip = "The best score of a box that is centred on each pixel, from 0 (dark) to 1."
    return Planes("likelihood", "image", draw, HEAT, tip=tip)


def _show_likelihood(values: Values) -> list[View]:
    images, template, how = values[IMAGES], values[TEMPLATE], values[_DESCRIPTORS]

    def describe(index: int) -> NDArray[np.uint8]:
        """Again, since the descriptors of many images would not fit in memory."""
        item = images[index]
        grid = cues.grid_shape(item.shape, base_zoom(template, how, item, 1))
        structure = cues.describe(read_rgb(item), grid, how.kind).structure
        return (127 + 127 * Whitening.of(structure, 3)(structure, Job().check)).astype(np.uint8)

    return [
        descriptors_view(describe),
        Figure("template", template.picture, {"rgb": True}, True, tip="What is looked for."),
        likelihood_view(lambda index: as_likelihood(values[LIKELIHOOD][index].map)),
    ]


def _show_candidates(values: Values) -> list[View]:
    def draw(index: int) -> NDArray:
        shape, found = values[IMAGES][index].shape, values[CANDIDATES][index]
        canvas = np.zeros(shape_with_area(shape, _CANVAS_AREA), np.float32)
        return _with_boxes(canvas, shape, found.corners[::-1], found.scores[::-1].tolist())

    tip = "All boxes before the threshold. The brighter a box, the higher its score."
    return [Planes("candidates", "image", draw, HEAT, tip=tip)]


def _with_boxes(
    canvas: NDArray, shape: tuple[int, int], corners: NDArray, inks: Iterable
) -> NDArray:
    """`corners` are in the pixels of an image of that shape, which the canvas covers."""
    points = np.rint(corners * np.divide(canvas.shape[:2], shape))[..., ::-1].astype(np.int32)
    for outline, ink in zip(points, inks, strict=False):
        cv2.polylines(canvas, [outline], True, ink, 2)
    return canvas


def _show_boxes(values: Values) -> list[View]:
    found = values[BOXES]

    def sides(index: int) -> tuple[NDArray, Mapping[str, NDArray]]:
        corners = found[index].corners - 0.5
        lines = np.stack([corners, np.roll(corners, -1, 1) - corners], 2).reshape(-1, 2, 2)
        return lines, {"score": found[index].scores.repeat(4)}

    def captions(index: int) -> tuple[NDArray, Mapping[str, NDArray]]:
        """Each is on the side that the template has at its top, and so shows which way it faces."""
        own = found[index]
        return own.corners[:, :2].mean(1), {"score": own.scores, "angle": own.angles}

    width = max(0.5, np.sqrt(np.prod(values[TEMPLATE].shape)) / 40)
    lines = {"edge_color": _COLOUR, "edge_width": width, "vector_style": "line", "opacity": 1}
    text = {"string": "{score:.2f}", "color": "white", "size": 10, "anchor": "upper_left"}
    dots = {"text": text, "size": 2 * width, "face_color": _COLOUR, "border_width": 0}
    return [
        Marks("boxes", "vectors", sides, lines, True, tip="The boxes that reach the threshold."),
        Marks("scores", "points", captions, dots, True, tip="Each box's score, from 0 to 1."),
    ]


def overview(values: Values) -> NDArray[np.uint8]:
    """A contact sheet of all images, each with its boxes."""
    images, found = values[IMAGES], values[BOXES]

    def draw(index: int) -> NDArray[np.uint8]:
        shape = images[index].shape
        rgb = resize(read_rgb(images[index]), shape_with_area(shape, _TILE_AREA))
        return _with_boxes(rgb, shape, found[index].corners, repeat(OBJECT_COLOUR))

    return contact_sheet(draw, [item.shape for item in images], [item.name for item in images])


_INPUTS = (IMAGES, TEMPLATE, _DESCRIPTORS)
LIKELIHOOD = Stage("likelihood", "Likelihood", sweep, _INPUTS, _show_likelihood, seeded=False)
CANDIDATES = Stage(
    "candidates",
    "Candidates",
    boxes.choose,
    (*_INPUTS, LIKELIHOOD),
    _show_candidates,
    0.2,
    seeded=False,
)
BOXES = Stage("boxes", "Boxes", boxes.keep, (CANDIDATES,), _show_boxes, 0.01, seeded=False)
