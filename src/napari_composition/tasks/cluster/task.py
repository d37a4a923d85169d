"""Clustering: the task, and the public call."""

from typing import Any, Literal, Unpack

from ...actions.clips import video_inputs
from ...common.errors import InputError
from ...descriptors.settings import DescriptorKind
from ...descriptors.stages import COPIES, DESCRIPTORS
from ...formats.video_lists import listed_videos
from ...pipeline.corrections import CORRECTIONS
from ...pipeline.inputs import IMAGES
from ...pipeline.model import MODEL
from ...pipeline.outputs import ImageFiles, OtherFiles, PictureFile, TableFile
from ...pipeline.runner import Options, call
from ...pipeline.task import Task
from ...pipeline.values import Values
from .masks import has_masks
from .result import Clustered
from .settings import ClusterSettings
from .stages import AFFINITIES, CLUSTERS, MASKS, RARITY, REGIONS, SIGNATURES, sheet
from .video import CLUSTER_VIDEOS, ClusteredVideos

MAX_IMAGES = 20_000


def _check(inputs: Values, settings: Any) -> None:
    images = len(inputs[IMAGES])
    if images > MAX_IMAGES:
        raise InputError(f"{images:,} images are over clustering's limit of {MAX_IMAGES:,}.")
    if model := inputs[MODEL]:
        if settings.masks.cosegment and not has_masks(model):
            raise InputError(
                "The applied run has no masks, so it can give none. Run it again on its own "
                "images with masks.cosegment on."
            )
        return
    if images < 2:
        raise InputError("Clustering needs at least two images.")
    if (count := settings.clusters.count) > images:
        raise InputError(f"{count} clusters were asked for, but there are only {images} images.")


CLUSTER = Task(
    "Cluster",
    ClusterSettings,
    (COPIES, DESCRIPTORS, RARITY, SIGNATURES, REGIONS, AFFINITIES, CLUSTERS, MASKS),
    Clustered,
    outputs=(
        TableFile("clusters.csv", Clustered.table),
        PictureFile("overview.png", lambda result: sheet(result.values), layer="contact sheet"),
        ImageFiles(
            "masks",
            lambda result, index: result.values[MASKS] and result.mask(index),
            ".png",
            layer="masks",
            role="mask",
            parent=Clustered._folder,
        ),
        OtherFiles(".", Clustered._write_sorted_copies),
    ),
    check=_check,
    learn=Clustered._learn,
    learnt_under=(
        "copies", "descriptors.kind", "descriptors.model", "rarity", "signatures", "clusters",
    ),
    sample="assortment",
)  # fmt: skip


def cluster(
    items: Any,
    n_clusters: int | None = None,
    descriptors: DescriptorKind | Literal["avi"] | None = None,
    *,
    corrections: Any = None,
    **options: Unpack[Options],
) -> Clustered | ClusteredVideos:
    """Sort images or videos into groups, each of which can be composed from its own members.

    Parameters
    ----------
    items
        Images as `cosegment` takes them, or a list or a folder of videos.
    n_clusters
        The number of groups. It is estimated if it is left out.
    descriptors
        "hog" (the default), or another kind that `cosegment` takes. "avi" takes each stack or
        folder as a video.
    corrections
        Of the masks within each cluster, as `cosegment` takes them.
    **options
        `axes`, `settings`, `seed`, `progress` and `executor`, as for every task.
    """
    if n_clusters is not None and n_clusters < 1:
        raise InputError(f"n_clusters is {n_clusters}. Give at least 1, or None to estimate it.")
    changes = {"descriptors": {"kind": descriptors}, "clusters": {"count": n_clusters}}
    if videos := listed_videos(items, descriptors, axes := options.get("axes")):
        return call(CLUSTER_VIDEOS, video_inputs(videos, axes), options, **changes)
    return call(CLUSTER, {IMAGES: items, CORRECTIONS: corrections}, options, **changes)
