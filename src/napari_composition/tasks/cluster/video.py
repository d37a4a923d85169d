"""Clusters of videos: the search and the cuts of images, over space-time regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...actions.clips import (
    CLIPS,
    DESCRIPTORS,
    VideoResult,
    check_lengths,
    name_of,
    over_frames,
    split,
)
from ...actions.framing import Framed, energy
from ...common.errors import InputError
from ...compose.collaboration import collaborate
from ...descriptors.pyramid import Pyramid
from ...descriptors.space_time import STEP
from ...execution.job import Job
from ...images.item import Collection
from ...images.order import Order
from ...pipeline.inputs import IMAGES, LENGTHS
from ...pipeline.outputs import PictureFile, TableFile
from ...pipeline.stages import Stage
from ...pipeline.task import Task
from ...pipeline.values import Values
from ...pipeline.views import HEAT, Planes, View
from . import cuts, views
from .graph import Graph, partners_by_rank
from .result import Partition
from .settings import ClusterVideosSettings, VideoSearch


@dataclass(frozen=True)
class ClipGraph(Graph):
    windows: list[Framed]
    bits: list[NDArray]  # for each video, (T, H, W): the most that a partner saves in its window


class ClusteredVideos(VideoResult, Partition):
    """Clusters are numbered from 0, the largest first."""


def _check(inputs: Values, settings: Any) -> None:
    if (videos := len(inputs[LENGTHS])) < (least := max(2, settings.clusters.count)):
        raise InputError(f"This clustering needs at least {least} videos, not {videos}.")
    check_lengths(inputs, settings)


def _link(
    job: Job,
    settings: VideoSearch,
    images: Collection,
    lengths: tuple[int, ...],
    own: Sequence[Pyramid],
) -> ClipGraph:
    count, videos = len(own), split(images, lengths)
    framed = job.map(lambda at: Framed.of(own[at], name_of(videos[at], at)), count, share=0)
    settings = settings.once_each(count)
    pyramids = [one.pyramid for one in framed]
    order = Order.of(one.vectors for one in own)
    fields = collaborate(job, settings, order, pyramids, [energy(one.vectors) for one in pyramids])
    totals, best = np.empty((count, settings.partners)), []
    for index, window in enumerate(framed):
        bits = np.array([window.bits(field) for field in fields[index]])
        totals[order.ranks[index]] = bits.sum((1, 2, 3))
        best.append(bits.max(0))
    savings = (totals - totals.mean(1, keepdims=True)) / (totals.std(1, keepdims=True) + 1e-6)
    no_signatures = np.zeros((count, 1), np.float32)
    return ClipGraph(order, no_signatures, partners_by_rank(order, fields), savings, framed, best)


def _sheet(values: Values) -> NDArray[np.uint8]:
    clips, videos = values[CLIPS], split(values[IMAGES], values[LENGTHS])

    def busiest_frame(number: int) -> NDArray[np.uint8]:
        return clips[number][STEP * energy(values[DESCRIPTORS][number].grid()).sum((1, 2)).argmax()]

    names = [name_of(frames, number) for number, frames in enumerate(videos)]
    return views.sheet(values[CLUSTERS], busiest_frame, [clip.shape[1:3] for clip in clips], names)


def _show_regions(values: Values) -> list[View]:
    graph = values[REGIONS]
    draw = over_frames(values, lambda at: graph.windows[at].in_clip(graph.bits[at]))
    style = HEAT | {"contrast_limits": (0, float(max(map(np.max, graph.bits))) + 1)}
    tip = "Bright where another video holds the same movement."
    return [Planes("bits saved", "image", draw, style, tip=tip)]


def _show_clusters(values: Values) -> list[View]:
    matrix = views.matrix_view(values[REGIONS], values[CLUSTERS])
    return [matrix, views.sheet_view(lambda: _sheet(values))]


REGIONS = Stage("regions", "Shared regions", _link, (IMAGES, LENGTHS, DESCRIPTORS), _show_regions)
CLUSTERS = Stage("clusters", "Clusters", cuts.cut, (REGIONS,), _show_clusters, 0.1)
CLUSTER_VIDEOS = Task(
    "Cluster videos",
    ClusterVideosSettings,
    (CLIPS, DESCRIPTORS, REGIONS, CLUSTERS),
    ClusteredVideos,
    outputs=(
        TableFile("clusters.csv", ClusteredVideos.table),
        PictureFile("overview.png", lambda result: _sheet(result.values), layer="contact sheet"),
    ),
    check=_check,
    sample="clips",
)
