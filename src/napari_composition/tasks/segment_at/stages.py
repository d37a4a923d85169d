"""The stages of segmenting at a point, and their layers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...descriptors import stages as shared
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, MASK_COLOURS, Planes, View
from .choice import choose
from .inputs import IMAGE, INDEX, POINT
from .outline import cut, likelihood
from .study import Study
from .windows import Picture, look_closer


def _only_clicked(values: Values, draw: Callable[[], NDArray], blank: NDArray) -> Callable:
    return lambda index: draw() if index == values[INDEX] else blank


def _show_descriptors(values: Values) -> list[View]:
    view: Any = shared.DESCRIPTORS.show(values | {DESCRIPTORS: values[DESCRIPTORS][1]})[0]
    draw = _only_clicked(values, lambda: view.draw(0), np.zeros((2, 2, 3), np.uint8))
    return [Planes(view.name, "image", draw, view.style)]


def _show_likelihood(values: Values) -> list[View]:
    guess, shape = values[LIKELIHOOD], values[IMAGE].shape
    labels, blank = guess.window.study.scene.patches.labels, np.zeros((2, 2), np.float32)

    def painted(by_patch: NDArray) -> Callable:
        return _only_clicked(
            values,
            lambda: guess.window.in_image(by_patch.take(labels), shape),
            blank.astype(by_patch.dtype),
        )

    signed = {"colormap": "PiYG", "contrast_limits": (-4, 4), "opacity": 0.7}
    likely = _only_clicked(values, lambda: likelihood(guess, shape), blank)
    return [
        Planes("soup", "labels", painted(guess.segments)),
        Planes("composition", "image", painted(guess.composition.astype(np.float32)), signed),
        Planes("likelihood", "image", likely, HEAT),
    ]


def _show_mask(values: Values) -> list[View]:
    draw = _only_clicked(values, lambda: values[MASKS], np.zeros((2, 2), bool))
    style = {"colormap": MASK_COLOURS, "opacity": 0.5}
    return [Planes("masks", "labels", draw, style, visible=True)]


# The first three stages do not depend on the point, so further clicks reuse them.
COPIES = Stage("copies", shared.COPIES.title, Picture.of, (IMAGE, INDEX), lambda _: [], 0.2)
DESCRIPTORS = Stage(
    "descriptors",
    shared.DESCRIPTORS.title,
    lambda job, kind, item, at: (kind, shared.DESCRIPTORS.run(job, kind, (item,), [at.small])),
    (IMAGE, COPIES),
    _show_descriptors,
)
REGIONS = Stage(
    "regions",
    "Shared regions",
    lambda job, settings, at, described: Study.of(job, settings, at.small, described[1]),
    (COPIES, DESCRIPTORS),
    lambda _: [],
)
SOUP = Stage(
    "soup",
    "Closer looks",
    look_closer,
    (POINT, COPIES, DESCRIPTORS, REGIONS),
    lambda _: [],
)
LIKELIHOOD = Stage("likelihood", "Likelihood", choose, (SOUP,), _show_likelihood, 0.2)
MASKS = Stage("masks", "Mask", cut, (POINT, COPIES, LIKELIHOOD), _show_mask)
