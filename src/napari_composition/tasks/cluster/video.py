"""Clusters of videos: the search and the cuts of images, over space-time regions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...actions.clips import CLIPS, DESCRIPTORS, Values, VideoResult, check_lengths, name_of, split
from ...actions.framing import Framed, energy
from ...actions.settings import ClusterVideosSettings, Search
from ...common.errors import InputError
from ...compose.collaboration import collaborate
from ...descriptors.pyramid import Pyramid
from ...execution.job import Job
from ...formats.intake import Collection
from ...formats.tables import write_table
from ...images.order import Order
from ...pipeline.stages import Stage, Task
from . import cuts
from .graph import Graph


class ClusteredVideos(VideoResult):
    """Clusters are numbered from 0, the largest first."""

    @property
    def labels(self) -> NDArray[np.intp]:
        return self.values["clusters"].labels

    @property
    def affinity(self) -> NDArray[np.float32]:
        """(videos, videos): symmetric, from 0 to 1, between each video and its best partners."""
        return self.values["clusters"].links.astype(np.float32).toarray()

    def write(self, folder: Path) -> None:
        write_table(folder / "clusters.csv", {"video": self.names, "cluster": self.labels})


def _check(inputs: Values, settings: Any) -> None:
    if (videos := len(inputs["lengths"])) < (least := max(2, settings.clusters.count)):
        raise InputError(f"This clustering needs at least {least} videos, not {videos}.")
    check_lengths(inputs, settings)


def _link(
    job: Job, settings: Search, images: Collection, lengths: tuple[int, ...], own: Sequence[Pyramid]
) -> Graph:
    count, videos = len(own), split(images, lengths)
    framed = job.map(lambda at: Framed.of(own[at], name_of(videos[at], at)), count, share=0)
    settings = settings.once_each(count)
    pyramids = [one.pyramid for one in framed]
    order = Order.of(one.vectors for one in own)
    visits = collaborate(job, settings, order, pyramids, [energy(one.vectors) for one in pyramids])
    bits = np.array([[framed[at].bits(one).sum() for one in visits[at]] for at in order.indices])
    savings = (bits - bits.mean(1, keepdims=True)) / (bits.std(1, keepdims=True) + 1e-6)
    partners = order.ranks[[[one.partner for one in each] for each in order.pick(visits)]]
    # Images also have signatures to go by. Videos have their shared regions alone.
    return Graph(order, np.zeros((count, 1), np.float32), partners, savings)


CLUSTER_VIDEOS = Task(
    "Cluster videos",
    ClusterVideosSettings,
    (
        CLIPS,
        DESCRIPTORS,
        Stage(
            "regions", "Shared regions", _link, ("images", "lengths", "descriptors"), lambda _: []
        ),
        Stage("clusters", "Clusters", cuts.cut, ("regions",), lambda _: [], 0.1),
    ),
    ClusteredVideos,
    check=_check,
)
