"""The stages of clustering, and their layers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import picked
from ...compose import stages as shared
from ...compose.collaboration import collaborate
from ...compose.regions import NearestNeighbourField
from ...compose.stages import RARITY
from ...descriptors.pyramid import Pyramid
from ...descriptors.settings import Descriptors
from ...descriptors.stages import COPIES, DESCRIPTORS, Copies
from ...execution.job import Job, Watcher
from ...execution.spool import SpooledList
from ...images.corrections import Corrections
from ...images.item import Collection
from ...images.masks import MaskSequence, Packed, pack
from ...images.pixels import resize
from ...pipeline.contact_sheet import outlined
from ...pipeline.corrections import ACCEPTED, CORRECTIONS, corrected_masks
from ...pipeline.inputs import IMAGES
from ...pipeline.runner import Runner
from ...pipeline.stages import SettingsOf, Stage
from ...pipeline.values import Values
from ...pipeline.views import Planes, View
from ...segmentation.layers import mask_layer
from ..cosegment import stages as cosegment
from ..cosegment.settings import CosegmentSettings
from ..cosegment.task import COSEGMENT
from . import cuts, graph, signatures, views
from .settings import ClusterMasks, WideSearch

_LED_SHARE = 0.5  # of the searches go to the images with the nearest signatures


def sheet(values: Values) -> NDArray[np.uint8]:
    images, copies = values[IMAGES], values[COPIES]
    masks = values[MASKS] and corrected_masks(values[MASKS], values[CORRECTIONS])

    def draw(index: int) -> NDArray[np.uint8]:
        return outlined(copies[index], masks[index]) if masks else copies[index]

    shapes, names = [item.shape for item in images], [item.name for item in images]
    return views.sheet(values[CLUSTERS], draw, shapes, names)


def _best_four(name: str, by: str, copies: Copies, likeness: Callable[[int], NDArray]) -> Planes:
    """`likeness` compares the image of one rank with those of all ranks."""

    def draw(index: int) -> NDArray[np.uint8]:
        ranked = copies.order.indices[np.argsort(-likeness(copies.order.ranks[index]))]
        best = np.resize(ranked[ranked != index], 4)
        tiles = [resize(copies[other], copies[index].shape) for other in best]
        return np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])

    tip = f"The four images that are most like this one by {by}, the best at the top left."
    return Planes(name, "image", draw, {"rgb": True}, tip=tip)


def _show_signatures(values: Values) -> list[View]:
    rows = values[SIGNATURES]
    return [
        _best_four("signatures", "their overall look", values[COPIES], lambda n: rows @ rows[n])
    ]


def _show_partners(values: Values) -> list[View]:
    links = cache(partial(values[AFFINITIES].links, 4))
    by = "their look and their shared regions together"
    return [_best_four("partners", by, values[COPIES], lambda n: links()[[n]].toarray()[0])]


def _show_clusters(values: Values) -> list[View]:
    return [views.matrix_view(values[AFFINITIES], values[CLUSTERS])]


def _show_masks(values: Values) -> list[View]:
    overview = views.sheet_view(lambda: sheet(values))
    if not (masks := values[MASKS]):
        return [overview]
    tip = "What the image's cluster shares. You can correct it with napari's brush."
    return [replace(mask_layer(masks.__getitem__), tip=tip), overview]


def _search(
    job: Job,
    settings: WideSearch,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    signed: NDArray,
) -> Sequence[list[NearestNeighbourField]]:
    leads = signatures.most_alike(job, signed, round(settings.partners * _LED_SHARE))
    return collaborate(
        job, settings.once_each(len(pyramids)), copies.order, pyramids, rarity, leads
    )


def _cosegment(
    job: Job,
    settings: ClusterMasks,
    images: Collection,
    clustering: cuts.Clustering,
    descriptors: Descriptors,
    accepted: Corrections,
) -> MaskSequence | None:
    if not settings.cosegment:
        return None
    chosen = CosegmentSettings(descriptors=descriptors.family_default(), seed=job.seed)
    watcher = Watcher(
        cancel=job.watcher.cancel, executor=job.watcher.executor, journal=job.watcher.journal
    )
    packed: SpooledList[Packed] = SpooledList(len(images))
    for label in np.unique(clustering.labels):
        members = np.flatnonzero(clustering.labels == label).tolist()
        inputs = COSEGMENT.prepare(
            {IMAGES: picked(images, members), CORRECTIONS: picked(accepted, members)}
        )
        masks = Runner(COSEGMENT).run(inputs, chosen, watcher).values[cosegment.MASKS]
        for index, mask in zip(members, masks, strict=True):
            packed.store(index, pack(mask))
        job.advance(len(members) / len(images))
    return MaskSequence(packed)


SIGNATURES = Stage(
    "signatures", "Signatures", signatures.sign, (COPIES, DESCRIPTORS), _show_signatures
)
REGIONS = replace(
    shared.REGIONS, run=_search, needs=(COPIES, DESCRIPTORS, RARITY, SIGNATURES), cost=5
)
AFFINITIES = Stage(
    "affinities",
    "Affinities",
    graph.weigh,
    (COPIES, DESCRIPTORS, RARITY, SIGNATURES, REGIONS),
    _show_partners,
)
CLUSTERS = Stage("clusters", "Clusters", cuts.cut, (AFFINITIES,), _show_clusters, 0.5)
MASKS = Stage(
    "masks",
    "Masks",
    _cosegment,
    (IMAGES, CLUSTERS, SettingsOf("descriptors"), ACCEPTED),
    _show_masks,
)
