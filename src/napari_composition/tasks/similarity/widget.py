"""What the Similarity widget adds: the choice of query, and the rankings."""

from typing import ClassVar

from numpy.typing import NDArray

from ...pipeline.values import Values
from ...viewer.inputs.numbers import IndexPicker
from ...viewer.panels.table import Columns
from ...viewer.running.script import Argument, Arguments
from ...viewer.widgets.page import TaskPage
from ...viewer.widgets.videos import VideosPage, by_video
from .inputs import QUERY, Query
from .task import SIMILARITY
from .video import COMPARE_VIDEOS, VideoSimilarity


class QueryPicker(IndexPicker):
    can_be_cleared = False

    def arguments(self, inputs: Values) -> Arguments:
        query = f"images = reference.pop({inputs[QUERY]})  # the query"
        return {"reference": Argument(f"reference = list(nc.read_images(images))\n{query}")}


class SimilarityPage(TaskPage):
    task = SIMILARITY
    own_pickers: ClassVar = {Query: QueryPicker}
    opened = ("descriptors",)
    advice = "Open Ranking for the most similar images, or go to another and make it the query."

    def add_controls(self) -> None:
        text = "The most similar first. Click a row to see it."
        self.add_table("Ranking", text, lambda result: (result.table(), result.ranked_images))


class CompareVideosPage(VideosPage):
    task = COMPARE_VIDEOS
    advice = "Open Results for the videos that are most like the first."
    script_call = "nc.similarity(videos[0], videos[1:], 'avi'"

    def tabulate(self, result: VideoSimilarity) -> tuple[Columns, NDArray]:
        return by_video(result, result.ranking + 1, bits=result.scores[result.ranking].round())
