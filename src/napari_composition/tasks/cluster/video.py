"""Clusters of videos: the search and the cuts of images, over space-time regions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...actions.clips import CLIPS, DESCRIPTORS, VideoResult, check_lengths, name_of, split
from ...actions.framing import Framed, energy
from ...common.errors import InputError
from ...compose.collaboration import collaborate
from ...descriptors.pyramid import Pyramid
from ...execution.job import Job
from ...formats.tables import Columns
from ...images.item import Collection
from ...images.order import Order
from ...pipeline.inputs import IMAGES, LENGTHS
from ...pipeline.outputs import TableFile
from ...pipeline.stages import Stage
from ...pipeline.task import Task
from ...pipeline.values import Values
from . import cuts
from .graph import Graph
from .settings import ClusterVideosSettings, VideoSearch


class ClusteredVideos(VideoResult):
    """Clusters are numbered from 0, the largest first."""

    @property
    def labels(self) -> NDArray[np.intp]:
        return self.values[CLUSTERS].labels

    @property
    def affinity(self) -> NDArray[np.float32]:
        """(videos, videos): symmetric, from 0 to 1, between each video and its best partners."""
        return self.values[CLUSTERS].links.astype(np.float32).toarray()

    def table(self) -> Columns:
        """A row for each video, as columns that `pandas.DataFrame` takes."""
        return {"video": self.names, "cluster": self.labels}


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


REGIONS = Stage("regions", "Shared regions", _link, (IMAGES, LENGTHS, DESCRIPTORS), lambda _: [])
CLUSTERS = Stage("clusters", "Clusters", cuts.cut, (REGIONS,), lambda _: [], 0.1)
CLUSTER_VIDEOS = Task(
    "Cluster videos",
    ClusterVideosSettings,
    (CLIPS, DESCRIPTORS, REGIONS, CLUSTERS),
    ClusteredVideos,
    outputs=(TableFile("clusters.csv", ClusteredVideos.table),),
    check=_check,
    sample="clips",
)
