"""Co-segmentation's own stages, and their layers."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...compose.stages import AFFINITIES, REGIONS
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...images.masks import as_labels
from ...pipeline.contact_sheet import contact_sheet, outlined
from ...pipeline.inputs import HINTS, IMAGES
from ...pipeline.stages import Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, MASK_COLOURS, Figure, Planes, View
from ...segmentation import scene
from ...segmentation.scene import Scene
from . import likelihood, masks, objects, voting
from .voting import Verdict

_SHOWN_SEGMENTS = 150


def overview(values: Values) -> NDArray[np.uint8]:
    """A contact sheet of all images, each with its mask."""
    images, copies, masks = values[IMAGES], values[COPIES], values[MASKS]
    shapes, names = [item.shape for item in images], [item.name for item in images]
    return contact_sheet(lambda index: outlined(copies[index], masks[index]), shapes, names)


def show_soup(values: Values) -> list[View]:
    return [Planes("soup", "labels", lambda index: _best_segments(values[SOUP][index]))]


def show_likelihood(values: Values) -> list[View]:
    guess, copies = values[LIKELIHOOD], values[COPIES]
    none = np.zeros(len(copies), bool)
    first = Verdict(guess, [guess.log_odds], none, none)
    return [Planes("first likelihood", "image", lambda i: expit(first.picture(i, copies[i])), HEAT)]


def show_consensus(values: Values) -> list[View]:
    verdict, copies = values[CONSENSUS], values[COPIES]
    steps = len(verdict.rounds)

    def draw(index: int) -> NDArray:
        return expit([verdict.picture(index, copies[index], step) for step in range(steps)])

    return [Planes("consensus", "image", draw, HEAT, steps=steps)]


def show_masks(values: Values) -> list[View]:
    style = {"colormap": MASK_COLOURS, "opacity": 0.5}
    return [
        Figure("contact sheet", lambda: overview(values), {"rgb": True}),
        Planes(
            "masks", "labels", lambda index: as_labels(values[MASKS][index]), style, visible=True
        ),
    ]


def show_objects(values: Values) -> list[View]:
    return [Planes("instances", "labels", values[OBJECTS])]


def _best_segments(scene: Scene) -> NDArray[np.uint16]:
    """The most object-like segments, with smaller ones drawn over larger ones."""
    segments = scene.segments
    best = np.argsort(-segments.objectness)[:_SHOWN_SEGMENTS]
    labels = np.zeros(len(scene.patches), np.uint16)
    for rank in np.argsort(-segments.areas[best]):
        labels[segments.members(best[rank])] = rank + 1
    return labels.take(scene.patches.labels)


SOUP = Stage(
    "soup",
    "Soup of segments",
    scene.analyse,
    (COPIES, DESCRIPTORS),
    show_soup,
    2,
    seeded=False,
)
LIKELIHOOD = Stage(
    "likelihood",
    "First likelihood",
    likelihood.estimate,
    (COPIES, DESCRIPTORS, REGIONS, AFFINITIES, SOUP, HINTS),
    show_likelihood,
)
CONSENSUS = Stage(
    "consensus",
    "Consensus",
    voting.vote,
    (LIKELIHOOD, HINTS),
    show_consensus,
    0.2,
)
MASKS = Stage(
    "masks",
    "Masks",
    masks.cut,
    (IMAGES, COPIES, CONSENSUS, HINTS),
    show_masks,
    1.5,
)
OBJECTS = Stage("objects", "Objects", objects.number, (CONSENSUS, MASKS), show_objects, 0.01)
