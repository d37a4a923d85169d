"""The stages of clustering, and their layers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skimage.color import hsv2rgb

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
from ...images.item import Collection
from ...images.masks import MaskSequence, Packed, pack
from ...images.pixels import resize
from ...pipeline.contact_sheet import contact_sheet, outlined
from ...pipeline.inputs import IMAGES
from ...pipeline.runner import Runner
from ...pipeline.stages import SettingsOf, Stage
from ...pipeline.values import Values
from ...pipeline.views import MASK_COLOURS, Figure, Planes, View
from ..cosegment import stages as cosegment
from ..cosegment.settings import CosegmentSettings
from ..cosegment.task import COSEGMENT
from . import cuts, graph, signatures
from .settings import Masks, WideSearch

_MATRIX_SIDE = 600


def sheet(values: Values) -> NDArray[np.uint8]:
    """All images, by cluster, each in a frame of its cluster's colour."""
    images, copies, clustering = values[IMAGES], values[COPIES], values[CLUSTERS]
    order, masks = clustering.order, values.get(MASKS)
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
    graph, clustering = values[AFFINITIES], values[CLUSTERS]
    images, fields = graph.partners.shape
    side = min(images, _MATRIX_SIDE)
    place = np.argsort(clustering.order)[graph.order.indices] * side // images
    panels = []
    for seen in (1, max(fields // 6, 2), fields):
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
    if masks := values[MASKS]:
        style = {"colormap": MASK_COLOURS, "opacity": 0.5}
        views.insert(0, Planes("masks", "labels", lambda i: masks[i].view(np.uint8), style, True))
    return views


_LED_SHARE = 0.5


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
    settings: Masks,
    images: Collection,
    clustering: cuts.Clustering,
    descriptors: Descriptors,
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
        inputs = COSEGMENT.prepare({IMAGES: picked(images, members)})
        masks = Runner(COSEGMENT).run(inputs, chosen, watcher).values[cosegment.MASKS]
        for index, mask in zip(members, masks, strict=True):
            packed.store(index, pack(mask))
        job.advance(len(members) / len(images))
    return MaskSequence(packed)


SIGNATURES = Stage("signatures", "Signatures", signatures.sign, (COPIES, DESCRIPTORS), lambda _: [])
REGIONS = replace(
    shared.REGIONS, run=_search, needs=(COPIES, DESCRIPTORS, RARITY, SIGNATURES), cost=5
)
AFFINITIES = Stage(
    "affinities",
    "Affinities",
    graph.weigh,
    (COPIES, DESCRIPTORS, RARITY, SIGNATURES, REGIONS),
    lambda _: [],
)
CLUSTERS = Stage("clusters", "Clusters", cuts.cut, (AFFINITIES,), show_clusters, 0.5)
MASKS = Stage(
    "masks", "Masks", _cosegment, (IMAGES, CLUSTERS, SettingsOf("descriptors")), show_masks
)
