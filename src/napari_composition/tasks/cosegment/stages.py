"""The layers of co-segmentation's own stages."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...images.masks import as_labels
from ...pipeline.contact_sheet import OBJECT_COLOUR, contact_sheet, outlined
from ...pipeline.views import Figure, Planes, View
from ...segmentation.scene import Scene
from .voting import Verdict

Values = Mapping[str, Any]
HEAT = {"colormap": "magma", "contrast_limits": (0, 1), "opacity": 0.75}
MASK_COLOURS = {1: "#{:02x}{:02x}{:02x}".format(*OBJECT_COLOUR), None: "transparent"}
_SHOWN_SEGMENTS = 150


def overview(values: Values) -> NDArray[np.uint8]:
    """A contact sheet of all images, each with its mask."""
    images, copies, masks = values["images"], values["copies"], values["masks"]
    shapes, names = [item.shape for item in images], [item.name for item in images]
    return contact_sheet(lambda index: outlined(copies[index], masks[index]), shapes, names)


def show_soup(values: Values) -> list[View]:
    return [Planes("soup", "labels", lambda index: _best_segments(values["soup"][index]))]


def show_likelihood(values: Values) -> list[View]:
    guess, copies = values["likelihood"], values["copies"]
    none = np.zeros(len(copies), bool)
    first = Verdict(guess, [guess.log_odds], none, none)
    return [Planes("first likelihood", "image", lambda i: expit(first.picture(i, copies[i])), HEAT)]


def show_consensus(values: Values) -> list[View]:
    verdict, copies = values["consensus"], values["copies"]
    steps = len(verdict.rounds)

    def draw(index: int) -> NDArray:
        return expit([verdict.picture(index, copies[index], step) for step in range(steps)])

    return [Planes("consensus", "image", draw, HEAT, steps=steps)]


def show_masks(values: Values) -> list[View]:
    style = {"colormap": MASK_COLOURS, "opacity": 0.5}
    return [
        Figure("contact sheet", lambda: overview(values), {"rgb": True}),
        Planes(
            "masks", "labels", lambda index: as_labels(values["masks"][index]), style, visible=True
        ),
    ]


def show_objects(values: Values) -> list[View]:
    return [Planes("instances", "labels", values["objects"])]


def _best_segments(scene: Scene) -> NDArray[np.uint16]:
    """The most object-like segments, with smaller ones drawn over larger ones."""
    segments = scene.segments
    best = np.argsort(-segments.objectness)[:_SHOWN_SEGMENTS]
    labels = np.zeros(len(scene.patches), np.uint16)
    for rank in np.argsort(-segments.areas[best]):
        labels[segments.members(best[rank])] = rank + 1
    return labels.take(scene.patches.labels)
