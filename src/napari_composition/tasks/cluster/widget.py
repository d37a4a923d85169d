"""What the Cluster widget adds: tables of the members, and a button that co-segments them."""

import numpy as np
from numpy.typing import NDArray

from ...viewer.panels.table import Columns
from ...viewer.qt.parts import button
from ...viewer.widgets.page import TaskPage
from ...viewer.widgets.videos import VideosPage, by_video
from .result import Clustered
from .stages import CLUSTERS
from .task import CLUSTER
from .video import CLUSTER_VIDEOS, ClusteredVideos


class ClusterPage(TaskPage):
    task = CLUSTER
    opened = ("clusters", "export")
    advice = "Too many or too few clusters? Set their count."

    def add_controls(self) -> None:
        tip = "Find the object that the images of each cluster share."
        self.cosegment_button = button("Co-segment each cluster", tip, self._cosegment)
        self.tools.addWidget(self.cosegment_button)
        text = "Belonging is the share of an image's affinity that stays in its cluster."
        self.add_table("Clusters", text, _members)

    def _cosegment(self) -> None:
        self.form.controls["masks.cosegment"].value = True
        self.run()


class ClusterVideosPage(VideosPage):
    task = CLUSTER_VIDEOS
    opened = ("clusters",)
    advice = "Open Results for each video's cluster."
    script_call = "nc.cluster(videos, descriptors='avi'"

    def tabulate(self, result: ClusteredVideos) -> tuple[Columns, NDArray]:
        order = np.argsort(result.labels, kind="stable")
        return by_video(result, order, cluster=result.labels[order])


def _members(result: Clustered) -> tuple[Columns, NDArray]:
    order = result.values[CLUSTERS].order
    return {name: column[order] for name, column in result.table().items()}, order
