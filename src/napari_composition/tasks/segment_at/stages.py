"""The stages of segmenting at a point, and their layers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from ...descriptors import stages as shared
from ...descriptors.pyramid import Pyramid
from ...descriptors.settings import Descriptors
from ...execution.job import Job
from ...images.item import Item
from ...pipeline.inputs import IMAGES
from ...pipeline.stages import SettingsOf, Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, Planes, View
from ...segmentation.layers import candidates_layer, mask_layer
from ...segmentation.proposals.embeddings import Embeddings, embed_images
from ...segmentation.proposals.sam2 import Candidates
from ...segmentation.settings import Proposals
from .candidates import ask
from .choice import choose, choose_with
from .inputs import FURTHER, IMAGE, INDEX, POINT
from .outline import alternatives, cut
from .self_search import SelfComposition, compose
from .settings import Choice, Outline, SelfSearch
from .windows import ClickedImage, Window, look_closer

_SHOWN_SEGMENTS = 12


def _describe(
    job: Job, settings: Descriptors, item: Item, image: ClickedImage
) -> Sequence[Pyramid]:
    return shared.DESCRIPTORS.run(job, settings, (item,), [image.small])


def _search(
    job: Job, settings: SelfSearch, image: ClickedImage, pyramids: Sequence[Pyramid]
) -> SelfComposition:
    return compose(job, settings, image.small, pyramids)


def _embed(job: Job, settings: Proposals, item: Item) -> Embeddings | None:
    return embed_images(job, settings, (item,))


def _propose(
    job: Job, _: None, embeddings: Embeddings | None, windows: list[Window]
) -> Candidates | None:
    if embeddings is None:
        return None
    return ask(job, embeddings, windows[0], choose(job, Choice(alternative=2), windows).steps)


def _only_clicked(values: Values, *layers: Planes) -> list[View]:
    """These layers draw the clicked image as their image 0. All other images stay blank."""

    def draw(layer: Planes) -> Callable[[int], NDArray]:
        blank = cache(lambda: np.zeros_like(layer.draw(0)[:2, :2]))
        return lambda index: layer.draw(0) if index == values[INDEX] else blank()

    return [replace(layer, draw=draw(layer)) for layer in layers]


def _show_copy(values: Values) -> list[View]:
    return _only_clicked(values, shared.copies_view(lambda _: values[COPIES].small))


def _show_descriptors(values: Values) -> list[View]:
    return _only_clicked(values, shared.pyramids_view(values[DESCRIPTORS]))


def _show_sources(values: Values) -> list[View]:
    def draw(_: int) -> NDArray:
        superpixels = values[REGIONS].scene.superpixels
        colours = values[REGIONS].sources @ superpixels.pool(values[COPIES].small)
        return colours.astype(np.uint8)[superpixels.labels]

    tip = "Each superpixel in the mean colour of its matches elsewhere in the image."
    return _only_clicked(values, Planes("puzzle", "image", draw, {"rgb": True}, tip=tip))


def _show_windows(values: Values) -> list[View]:
    def draw(_: int) -> NDArray:
        ones, shape = np.ones((1, 1), np.uint8), values[IMAGE].shape
        return reduce(np.add, (window.in_image(ones, shape) for window in values[SOUP]))

    tip = "The whole image, and the ever closer windows round the point that are searched too."
    return _only_clicked(values, Planes("windows", "labels", draw, {"opacity": 0.4}, tip=tip))


def _show_candidates(values: Values) -> list[View]:
    if not (candidates := values[CANDIDATES]):
        return []
    return _only_clicked(values, candidates_layer(lambda _: candidates.labels()))


def _show_likelihood(values: Values) -> list[View]:
    best, shape = values[LIKELIHOOD].steps[-1], values[IMAGE].shape
    scene = best.window.composition.scene

    def painted(by_superpixel: NDArray) -> Callable[[int], NDArray]:
        return lambda _: best.window.in_image(by_superpixel.take(scene.superpixels.labels), shape)

    soup = painted(scene.segments.labels(best.ranking[:_SHOWN_SEGMENTS]))
    signed = {"colormap": "PiYG", "contrast_limits": (-4, 4), "opacity": 0.7}
    tips = (
        "The best candidate segments. Smaller ones are drawn over larger ones.",
        "Green where a place is composed from the segment, pink where from the rest.",
        "Bright where the object is likely, before the graph cut.",
    )
    return _only_clicked(
        values,
        Planes("soup", "labels", soup, tip=tips[0]),
        Planes("composition", "image", painted(best.composition), signed, tip=tips[1]),
        Planes("likelihood", "image", lambda _: best.likelihood(shape), HEAT, tip=tips[2]),
    )


def alternatives_of(values: Values) -> dict[int, NDArray[np.bool_]]:
    outline: Outline = values[SettingsOf("masks")]
    choice: Choice = values[SettingsOf("likelihood")]
    point, image, candidates = values[POINT], values[COPIES], values[CANDIDATES]
    return alternatives(outline, choice, point, image, values[SOUP], candidates, values[PROPOSALS])


def _show_mask(values: Values) -> list[View]:
    def draw(index: int) -> NDArray:
        return (
            values[MASKS] if index == values[INDEX] else np.zeros(values[IMAGES][index].shape, bool)
        )

    def nested(_: int) -> NDArray:
        masks = alternatives_of(values).values()
        return reduce(np.add, (mask.view(np.uint8) for mask in masks))

    tip = "The smaller and larger segments round the point, each in a colour of its own."
    others = Planes("alternatives", "labels", nested, {"opacity": 0.5}, tip=tip)
    return [*_only_clicked(values, others), mask_layer(draw)]


# The first three stages do not depend on the point, so further clicks reuse them.
COPIES = Stage("copies", shared.COPIES.title, ClickedImage.of, (IMAGE, INDEX), _show_copy, 0.2)
DESCRIPTORS = Stage("descriptors", "Descriptors", _describe, (IMAGE, COPIES), _show_descriptors)
REGIONS = Stage("regions", "Shared regions", _search, (COPIES, DESCRIPTORS), _show_sources)
SOUP = Stage(
    "soup",
    "Closer looks",
    look_closer,
    (POINT, COPIES, REGIONS, SettingsOf("descriptors"), SettingsOf("regions")),
    _show_windows,
)
PROPOSALS = Stage("proposals", "Proposals", _embed, (IMAGE,), lambda _: [], 0.5, seeded=False)
CANDIDATES = Stage("candidates", "Candidates", _propose, (PROPOSALS, SOUP), _show_candidates, 0.2)
LIKELIHOOD = Stage(
    "likelihood", "Likelihood", choose_with, (SOUP, CANDIDATES, PROPOSALS), _show_likelihood, 0.2
)
MASKS = Stage("masks", "Mask", cut, (POINT, FURTHER, COPIES, LIKELIHOOD, PROPOSALS), _show_mask)
