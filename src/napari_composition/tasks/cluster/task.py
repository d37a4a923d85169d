"""Clustering: its stages, its result and the public call."""

import shutil
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...actions import calls as of_videos
from ...common.errors import InputError
from ...common.lazy import picked
from ...compose.collaboration import collaborate
from ...compose.regions import Visit
from ...compose.stages import RARITY, REGIONS
from ...descriptors.pyramid import Pyramid
from ...descriptors.settings import DescriptorKind
from ...descriptors.stages import COPIES, DESCRIPTORS, Copies
from ...execution.job import Job, Watcher
from ...execution.memory import listed
from ...execution.progress import ProgressLike
from ...execution.spool import Spool
from ...formats.files import write_image
from ...formats.intake import Collection, as_collection
from ...formats.tables import write_table
from ...formats.video_lists import listed_videos
from ...images.masks import MaskSequence, Packed, pack, write_mask
from ...pipeline.settings import SettingsLike
from ...pipeline.stages import Runner, Stage, Task
from ...runs.result import Result
from ...runs.saving import file_stems
from ..cosegment.settings import CosegmentSettings
from ..cosegment.task import COSEGMENT
from . import cuts, graph, signatures
from . import stages as views
from .settings import ClusterSettings, Masks, WideSearch

MAX_IMAGES = 20_000
_LED_SHARE = 0.5


class Clustered(Result):
    """Clusters are numbered from 0, the largest first."""

    settings: ClusterSettings

    layer_files: ClassVar = {"masks": "masks", "contact sheet": "overview.png"}

    @property
    def labels(self) -> NDArray[np.intp]:
        return self.values["clusters"].labels

    @property
    def links(self) -> sparse.csr_array:
        """The symmetric affinities between each image and its best partners, from 0 to 1."""
        return self.values["clusters"].links

    @cached_property
    def affinity(self) -> NDArray[np.float32]:
        """`links` as a plain (images, images) array."""
        return self.links.astype(np.float32).toarray()

    @cached_property
    def masks(self) -> list[NDArray[np.bool_]] | None:
        """With the setting `masks.cosegment`: what each image shares with its cluster."""
        return self.values["masks"] and listed(self.values["masks"], self.images, 1, "mask")

    def mask(self, index: int) -> NDArray[np.bool_]:
        """One of `masks`, without the memory that all of them take."""
        return vars(self).get("masks", self.values["masks"])[index]

    def table(self) -> dict[str, NDArray]:
        """Each image's cluster, and the share of its affinity that stays within that."""
        belonging = self.values["clusters"].belonging.round(3)
        return {
            "image": np.array(self.names, object),
            "cluster": self.labels,
            "belonging": belonging,
        }

    def write(self, folder: Path) -> None:
        write_table(folder / "clusters.csv", self.table())
        write_image(folder / "overview.png", views.sheet(self.values))
        for index, (item, stem) in enumerate(
            zip(self.images, file_stems(self.images), strict=True)
        ):
            own = folder / f"cluster_{self.labels[index]}"
            if self.values["masks"]:
                write_mask(own, stem, self.mask(index), item)
            if self.settings.export.sorted_copies and item.path and not item.rate:
                own.mkdir(exist_ok=True)
                shutil.copy2(item.path, own / f"{stem}{item.path.suffix}")
            elif self.settings.export.sorted_copies:
                write_image(own / f"{stem}.tif", item.read(), item)


def _check(inputs: Any, settings: Any) -> None:
    images = len(inputs["images"])
    if images < 2:
        raise InputError("Clustering needs at least two images.")
    if images > MAX_IMAGES:
        raise InputError(f"{images:,} images are over clustering's limit of {MAX_IMAGES:,}.")
    if (count := settings.clusters.count) > images:
        raise InputError(f"{count} clusters were asked for, but there are only {images} images.")


def _search(
    job: Job,
    settings: WideSearch,
    copies: Copies,
    pyramids: Sequence[Pyramid],
    rarity: list[NDArray],
    signed: NDArray,
) -> Sequence[list[Visit]]:
    leads = signatures.most_alike(job, signed, round(settings.partners * _LED_SHARE))
    return collaborate(
        job, settings.once_each(len(pyramids)), copies.order, pyramids, rarity, leads
    )


def _cosegment(
    job: Job,
    settings: Masks,
    images: Collection,
    clustering: cuts.Clustering,
    pyramids: Sequence[Pyramid],
) -> MaskSequence | None:
    if not settings.cosegment:
        return None
    network = {"model": pyramids[0].model, "device": pyramids[0].device}
    learned = {"kind": "dinov2", **network} if pyramids[0].is_learned else {}
    chosen = CosegmentSettings.coerce({"descriptors": learned}, seed=job.seed)
    watcher = Watcher(
        cancel=job.watcher.cancel, executor=job.watcher.executor, journal=job.watcher.journal
    )
    packed: Spool[Packed] = Spool(len(images))
    for label in np.unique(clustering.labels):
        members = np.flatnonzero(clustering.labels == label).tolist()
        inputs = {"images": tuple(picked(images, members)), "hints": (None,) * len(members)}
        masks = Runner(COSEGMENT).run(inputs, chosen, watcher).values["masks"]
        for index, mask in zip(members, masks, strict=True):
            packed.store(index, pack(mask))
        job.advance(len(members) / len(images))
    return MaskSequence(packed)


CLUSTER = Task(
    "Cluster",
    ClusterSettings,
    (
        COPIES,
        DESCRIPTORS,
        RARITY,
        Stage("signatures", "Signatures", signatures.sign, ("copies", "descriptors"), lambda _: []),
        replace(
            REGIONS, run=_search, needs=("copies", "descriptors", "rarity", "signatures"), cost=5
        ),
        Stage(
            "affinities",
            "Affinities",
            graph.weigh,
            ("copies", "descriptors", "rarity", "signatures", "regions"),
            lambda _: [],
        ),
        Stage("clusters", "Clusters", cuts.cut, ("affinities",), views.show_clusters, 0.5),
        Stage(
            "masks", "Masks", _cosegment, ("images", "clusters", "descriptors"), views.show_masks
        ),
        Stage("export", "Export", lambda *_: None, (), lambda _: [], 0.01),
    ),
    Clustered,
    check=_check,
)


def cluster(
    items: Any,
    n_clusters: int | None = None,
    descriptors: DescriptorKind | Literal["avi"] | None = None,
    *,
    axes: str | None = None,
    settings: SettingsLike = None,
    seed: int | None = None,
    progress: ProgressLike = None,
    executor: Executor | None = None,
) -> Clustered:
    """Sort images into groups, each of which can be composed from its own members.

    `n_clusters` is estimated if it is left out. The other arguments are those of `cosegment`,
    except that the default descriptors are "hog".

    A list or a folder of videos is sorted by what happens in them, and gives `ClusteredVideos`.
    """
    if n_clusters is not None and n_clusters < 1:
        raise InputError(f"n_clusters is {n_clusters}. Give at least 1, or None to estimate it.")
    if videos := listed_videos(items, descriptors, axes):
        return of_videos.cluster(
            videos, n_clusters, (descriptors, axes, settings, seed, progress, executor)
        )
    chosen = ClusterSettings.coerce(
        settings, seed=seed, descriptors={"kind": descriptors}, clusters={"count": n_clusters}
    )
    return CLUSTER.run(chosen, progress, executor, images=as_collection(items, axes))
