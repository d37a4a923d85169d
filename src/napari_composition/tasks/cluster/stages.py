"""The stages of clustering, and their layers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...compose import stages as shared
from ...compose.collaboration import collaborate
from ...compose.regions import NearestNeighbourField
from ...compose.settings import Rarity
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import COPIES, DESCRIPTORS, Copies
from ...execution.job import Job
from ...images.order import Order
from ...images.pixels import resize
from ...pipeline.contact_sheet import outlined
from ...pipeline.corrections import ACCEPTED, CORRECTIONS, corrected_masks
from ...pipeline.inputs import IMAGES
from ...pipeline.model import MODEL, Model
from ...pipeline.stages import SettingsOf, Stage
from ...pipeline.values import Values
from ...pipeline.views import Planes, View
from ...segmentation.layers import mask_layer
from . import cuts, graph, joining, signatures, views
from .learnt import Members, embeddings_in
from .masks import cosegment_each
from .settings import Clusters, Linking, Signatures, WideSearch

_LED_SHARE = 0.5  # of the searches go to the images with the nearest signatures


def sheet(values: Values) -> NDArray[np.uint8]:
    images, copies = values[IMAGES], values[COPIES]
    masks = (found := values[MASKS]) and corrected_masks(found.masks, values[CORRECTIONS])

    def draw(index: int) -> NDArray[np.uint8]:
        return outlined(copies[index], masks[index]) if masks else copies[index]

    shapes, names = [item.shape for item in images], [item.name for item in images]
    return views.sheet(values[CLUSTERS], draw, shapes, names)


def _best_four(name: str, by: str, values: Values, ranked: Callable[[int], NDArray]) -> Planes:
    """`ranked` lists, for one image, the others or else the members of the applied run."""
    copies, model = values[COPIES], values[MODEL]
    pictures: Any = Members.of(model).thumbnails if model else copies

    def draw(index: int) -> NDArray[np.uint8]:
        best = np.resize(ranked(index), 4)
        tiles = [resize(pictures[other], copies[index].shape) for other in best]
        return np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])

    tip = f"The four images that are most like this one by {by}, the best at the top left."
    return Planes(name, "image", draw, {"rgb": True}, tip=tip)


def _others(order: Order, likeness: Callable[[int], NDArray], index: int) -> NDArray:
    """`likeness` compares the image of one rank with those of all ranks."""
    ranked = order.indices[np.argsort(-likeness(order.ranks[index]))]
    return ranked[ranked != index]


def _show_signatures(values: Values) -> list[View]:
    rows, order = values[SIGNATURES].rows, values[COPIES].order

    def ranked(index: int) -> NDArray:
        if model := values[MODEL]:
            return np.argsort(-Members.of(model).signatures @ rows[order.ranks[index]])
        return _others(order, lambda rank: rows @ rows[rank], index)

    return [_best_four("signatures", "their overall look", values, ranked)]


def _show_partners(values: Values) -> list[View]:
    found, by = values[AFFINITIES], "their look and their shared regions together"
    if isinstance(found, joining.Ties):
        return [_best_four("partners", by, values, found.partners.__getitem__)]
    links = cache(partial(found.links, 4))
    ranked = partial(_others, found.order, lambda rank: links()[[rank]].toarray()[0])
    return [_best_four("partners", by, values, ranked)]


def _show_clusters(values: Values) -> list[View]:
    found, clustering = values[AFFINITIES], values[CLUSTERS]
    if isinstance(found, joining.Ties) or isinstance(clustering, joining.Joined):
        return []
    return [views.matrix_view(found, clustering)]


def _show_masks(values: Values) -> list[View]:
    overview = views.sheet_view(lambda: sheet(values))
    if not (found := values[MASKS]):
        return [overview]
    tip = "What the image's cluster shares. You can correct it with napari's brush."
    return [replace(mask_layer(found.masks.__getitem__), tip=tip), overview]


def _rarity(
    job: Job, settings: Rarity, copies: Copies, pyramids: Sequence[Pyramid], model: Model | None
) -> shared.Rarities:
    if model:
        return shared.Rarities(job, pyramids, model.arrays["words"])
    return shared.RARITY.run(job, settings, copies, pyramids)


def _sign(
    job: Job, settings: Signatures, copies: Copies, pyramids: Sequence[Pyramid], model: Model | None
) -> signatures.Signed:
    if model:
        return signatures.sign_with(job, embeddings_in(model), copies, pyramids)
    return signatures.sign(job, settings, copies, pyramids)


def _search(
    job: Job,
    settings: WideSearch,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    signed: signatures.Signed,
    model: Model | None,
) -> Sequence[list[NearestNeighbourField]]:
    if model:
        return joining.search(job, settings, copies.order, pyramids, signed.rows, Members.of(model))
    leads = signatures.most_alike(job, signed.rows, round(settings.partners * _LED_SHARE))
    return collaborate(
        job, settings.once_each(len(pyramids)), copies.order, pyramids, rarity, leads
    )


def _weigh(
    job: Job,
    settings: Linking,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    signed: signatures.Signed,
    fields: Sequence[list[NearestNeighbourField]],
    model: Model | None,
) -> graph.Graph | joining.Ties:
    order, savings = copies.order, graph.all_savings(job, settings, pyramids, rarity, fields)
    if model:
        return joining.Ties.of(Members.of(model), signed.rows[order.ranks], fields, savings)
    partners = graph.partners_by_rank(order, fields)
    return graph.Graph(order, signed.rows, partners, savings[order.indices])


def _sort(
    job: Job, settings: Clusters, copies: Copies, found: graph.Graph | joining.Ties
) -> cuts.Clustering | joining.Joined:
    if isinstance(found, joining.Ties):
        return joining.join(found, copies.order)
    return cuts.cut(job, settings, found)


RARITY = replace(shared.RARITY, run=_rarity, needs=(COPIES, DESCRIPTORS, MODEL))
SIGNATURES = Stage(
    "signatures", "Signatures", _sign, (COPIES, DESCRIPTORS, MODEL), _show_signatures
)
REGIONS = replace(
    shared.REGIONS, run=_search, needs=(COPIES, DESCRIPTORS, RARITY, SIGNATURES, MODEL), cost=5
)
AFFINITIES = Stage(
    "affinities",
    "Affinities",
    _weigh,
    (COPIES, DESCRIPTORS, RARITY, SIGNATURES, REGIONS, MODEL),
    _show_partners,
)
CLUSTERS = Stage("clusters", "Clusters", _sort, (COPIES, AFFINITIES), _show_clusters, 0.5)
MASKS = Stage(
    "masks",
    "Masks",
    cosegment_each,
    (IMAGES, CLUSTERS, SettingsOf("descriptors"), ACCEPTED, MODEL),
    _show_masks,
)
