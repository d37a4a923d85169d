"""Plugins > Composition > Cluster, and Similarity."""

from collections.abc import Hashable

from napari.components import ViewerModel
from numpy.typing import NDArray

from ..images.item import Item
from ..runs.result import Result
from ..tasks.cluster.result import Clustered
from ..tasks.cluster.task import CLUSTER
from ..tasks.similarity.result import Similarity
from ..tasks.similarity.task import SIMILARITY
from .inputs.sources import Source
from .layers.frame import Frame
from .panels.parts import button
from .panels.table import Columns, TablePanel
from .script import Argument
from .session import ExtraInputs
from .task_widget import TaskWidget


class ClusterWidget(TaskWidget):
    task = CLUSTER
    opened = ("clusters", "export")
    advice = "Too many or too few clusters? Set their count."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        tip = "Find the object that the images of each cluster share."
        self.cosegment_button = button("Co-segment each cluster", tip, self._cosegment)
        self.tools.addWidget(self.cosegment_button)
        text = "Belonging is the share of an image's affinity that stays in its cluster."
        self.members = TablePanel(self, text, _members)
        self.tabs.addTab(self.members, "Clusters")
        self._framed: Frame | None = None
        self.session.finished.connect(self._bring_sheet_into_view)

    def _bring_sheet_into_view(self) -> None:
        if self._framed != self.session.frame:  # later runs leave the user's zoom alone
            self._framed = self.session.frame
            self.viewer.reset_view()

    def _cosegment(self) -> None:
        self.form.controls["masks.cosegment"].value = True
        self.run()


class SimilarityWidget(TaskWidget):
    task = SIMILARITY
    opened = ("descriptors",)
    advice = "Open Ranking for the most similar images, or go to another and make it the query."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self._query: tuple[int, Item | None] = 0, None
        tip = "Rank all other images against the one on view. Until then the first is the query."
        self.query_button = button("Use the image on view as the query", tip, self._choose_query)
        self.tools.addWidget(self.query_button)
        self.ranking = TablePanel(self, "The most similar first. Click a row to see it.", _ranking)
        self.tabs.addTab(self.ranking, "Ranking")

    def extra_inputs(self) -> ExtraInputs:
        index, item = self._query

        def inputs(frame: Frame) -> dict[str, Hashable]:
            """The query follows its image into another collection, if it is there."""
            places = [at for at, each in enumerate(frame.images) if each == item]
            return {"query": index if index in places else next(iter(places), 0)}

        return inputs

    def script_arguments(self, result: Result) -> dict[str, Argument]:
        query = result.values.by_name["query"]
        code = f"reference = list(as_collection(images))\nimages = reference.pop({query})  # query"
        return {
            "reference": Argument(
                code, ("from napari_composition.formats.intake import as_collection",)
            )
        }

    def take_inputs(self, result: Result, source: Source) -> None:
        self._query = result.values.by_name["query"], result.images[result.values.by_name["query"]]
        super().take_inputs(result, source)

    def _choose_query(self) -> None:
        def choose(frame: Frame) -> None:
            index = frame.on_view(self.viewer)
            self._query = index, frame.images[index]
            self.run()

        self.show_input(choose)


def _members(result: Clustered) -> tuple[Columns, NDArray]:
    order = result.values.by_name["clusters"].order
    return {name: column[order] for name, column in result.table().items()}, order


def _ranking(result: Similarity) -> tuple[Columns, NDArray]:
    return result.table(), result.ranked_images
