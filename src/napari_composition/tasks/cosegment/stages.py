"""Co-segmentation's own stages, and their layers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...compose import stages as shared
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import COPIES, DESCRIPTORS, Copies
from ...execution.job import Job
from ...images.hints import Hints
from ...images.item import Collection
from ...images.masks import MaskSequence
from ...images.pixels import resize
from ...pipeline.contact_sheet import contact_sheet, outlined
from ...pipeline.corrections import ACCEPTED, CORRECTIONS, corrected_masks
from ...pipeline.inputs import HINTS, IMAGES
from ...pipeline.model import MODEL, Model
from ...pipeline.stages import SettingsOf, Stage
from ...pipeline.values import Values
from ...pipeline.views import HEAT, Figure, Planes, View
from ...segmentation.cues import weighted
from ...segmentation.evidence import log_odds_of
from ...segmentation.layers import candidates_layer, mask_layer, rounds_layer
from ...segmentation.objects import Instances
from ...segmentation.proposals.embeddings import Embeddings, embed_images
from ...segmentation.proposals.sam2 import Candidates
from ...segmentation.scene import SceneGraph, analyse
from ...segmentation.settings import GraphCut, Proposals, Soup
from . import applying
from .candidates import propose
from .confidence import could_be_fields
from .field import FieldInstances, SearchedField, field_masks, find
from .layout import FieldLayout, choose_layout, find_empty
from .learnt import learnt_in
from .likelihood import FirstGuess, estimate
from .masks import cut
from .settings import Consensus, Likelihood, Objects
from .voting import ConsensusRounds, vote
from .weights import WEIGHTS

_SHOWN_SEGMENTS = 150


def _soup(
    job: Job, settings: Soup, copies: Copies, pyramids: Sequence[Pyramid], model: Model | None
) -> list[SceneGraph]:
    learnt, weights = learnt_in(model), WEIGHTS[pyramids[0].family].scene
    return analyse(job, settings, copies, pyramids, weights, learnt.axes if learnt else None)


def _layout(
    job: Job, _: None, copies: Copies, hints: Hints, settings: Likelihood, model: Model | None
) -> FieldLayout | None:
    if model is None:
        layout = choose_layout(job, None, copies, hints, settings)
        # A stroke on a bright detail must not turn a set of photographs into fields.
        is_swayed = layout and settings.layout == "auto" and any(hints)
        return None if is_swayed and not could_be_fields(job, copies) else layout
    return (
        None if learnt_in(model) else FieldLayout(str(model.arrays["polarity"]), settings.hints > 0)
    )


def _embed(
    job: Job, settings: Proposals, images: Collection, layout: FieldLayout | None
) -> Embeddings | None:
    return None if layout else embed_images(job, settings, images)


def _estimate(
    job: Job, settings: Likelihood, layout: FieldLayout | None, *needs: Any
) -> FirstGuess | None:
    return None if layout else estimate(job, settings, *needs)


def _vote(
    job: Job, settings: Consensus, guess: FirstGuess | None, *needs: Any
) -> ConsensusRounds | None:
    return vote(job, settings, guess, *needs) if guess else None


def _applicable(stage: Stage, run: Any) -> Stage:
    """A shared stage, which here composes the images from an applied run if there is one."""
    return replace(
        stage,
        run=run,
        needs=(*stage.needs, MODEL),
        show=lambda values: stage.show(applying.with_exemplars(values)),
    )


def _masks(
    job: Job,
    settings: GraphCut,
    images: Collection,
    copies: Copies,
    field: SearchedField | None,
    consensus: ConsensusRounds,
    hints: Hints,
    empty: NDArray,
    candidates: Sequence[Candidates] | None,
) -> MaskSequence:
    if field:
        return field_masks(job, settings, images, field, hints, empty)
    return cut(job, settings, images, copies, consensus, hints, candidates)


def _objects(
    job: Job, settings: Objects, field: SearchedField | None, masks: Sequence
) -> Instances | FieldInstances:
    if field and settings.split != "no":
        return FieldInstances(masks, field, settings.min_area)
    return Instances(masks, settings.split == "yes", settings.min_area)


def overview(values: Values) -> NDArray[np.uint8]:
    """A contact sheet of all images, each with its mask."""
    images, copies = values[IMAGES], values[COPIES]
    masks = corrected_masks(values[MASKS], values[CORRECTIONS])
    shapes, names = [item.shape for item in images], [item.name for item in images]
    return contact_sheet(lambda index: outlined(copies[index], masks[index]), shapes, names)


def _show_soup(values: Values) -> list[View]:
    def draw(index: int) -> NDArray:
        scene, weights = values[SOUP][index], WEIGHTS[values[DESCRIPTORS][index].family]
        scores = weighted(weights.objectness, scene.segments.cues)
        return scene.segments.labels(np.argsort(-scores)[:_SHOWN_SEGMENTS])[
            scene.superpixels.labels
        ]

    tip = "The most object-like candidate segments. Smaller ones are drawn over larger ones."
    return [Planes("soup", "labels", draw, tip=tip)]


def _show_likelihood(values: Values) -> list[View]:
    def draw(index: int) -> NDArray:
        if field := values[FIELD]:
            return field.first_likelihood(index)
        guess, rgb = values[LIKELIHOOD], values[COPIES][index]
        return expit(guess.evidence[index].picture(guess.log_odds[index], rgb))

    tip = "Bright where the object is likely, before the other images vote."
    return [Planes("first likelihood", "image", draw, HEAT, tip=tip)]


def _show_candidates(values: Values) -> list[View]:
    candidates = values[CANDIDATES]
    return [candidates_layer(lambda index: candidates[index].labels())] if candidates else []


def _show_consensus(values: Values) -> list[View]:
    if field := values[FIELD]:

        def log_odds(index: int, step: int) -> NDArray:
            first = field.first_likelihood(index)
            return log_odds_of(resize(field.likelihood(index), first.shape) if step else first)

        return [rounds_layer(log_odds, 2)]
    consensus, copies = values[CONSENSUS], values[COPIES]
    steps = len(consensus.rounds)
    return [rounds_layer(lambda at, step: consensus.picture(at, copies[at], step), steps)]


def _show_masks(values: Values) -> list[View]:
    tip = "All images side by side, each with the outline of its mask."
    sheet = Figure("contact sheet", lambda: overview(values), {"rgb": True}, tip=tip)
    return [sheet, mask_layer(values[MASKS].__getitem__)]


def _show_objects(values: Values) -> list[View]:
    tip = "Each separate object has a colour, and its number in the table of measurements."
    return [Planes("instances", "labels", values[OBJECTS], tip=tip, role="labels")]


RARITY = _applicable(shared.RARITY, applying.rarity)
REGIONS = _applicable(shared.REGIONS, applying.search)
AFFINITIES = _applicable(shared.AFFINITIES, applying.score)
SOUP = Stage(
    "soup", "Soup of segments", _soup, (COPIES, DESCRIPTORS, MODEL), _show_soup, 2, seeded=False
)
# Few changes of the settings change the layout, and only then is a field searched again.
LAYOUT = Stage(
    "layout", "Layout", _layout, (COPIES, HINTS, SettingsOf("likelihood"), MODEL),
    lambda _: [], 0.1, seeded=False, is_key=True,
)  # fmt: skip
FIELD = Stage(
    "field",
    "Field of small objects",
    find,
    (IMAGES, LAYOUT, HINTS, ACCEPTED, MODEL, SettingsOf("proposals")),
    lambda _: [],
    2,
)
EMPTY = Stage("empty", "Empty planes", find_empty, (IMAGES, HINTS), lambda _: [], 0.1, seeded=False)
# These two are None for a field.
LIKELIHOOD: Stage[Any] = Stage(
    "likelihood",
    "First likelihood",
    _estimate,
    (LAYOUT, COPIES, DESCRIPTORS, REGIONS, AFFINITIES, SOUP, MODEL),
    _show_likelihood,
)
# These two are None without SAM 2.
PROPOSALS = Stage("proposals", "Proposals", _embed, (IMAGES, LAYOUT), lambda _: [], seeded=False)
CANDIDATES = Stage(
    "candidates", "Candidates", propose, (PROPOSALS, LIKELIHOOD, SettingsOf("consensus")),
    _show_candidates, 0.5,
)  # fmt: skip
CONSENSUS: Stage[Any] = Stage(
    "consensus",
    "Consensus",
    _vote,
    (LIKELIHOOD, SettingsOf("likelihood"), HINTS, ACCEPTED, EMPTY),
    _show_consensus,
    0.2,
)
MASKS = Stage(
    "masks", "Masks", _masks, (IMAGES, COPIES, FIELD, CONSENSUS, HINTS, EMPTY, CANDIDATES),
    _show_masks, 1.5,
)  # fmt: skip
OBJECTS = Stage("objects", "Objects", _objects, (FIELD, MASKS), _show_objects, 0.01)
