"""What the Find irregularities widget adds: the rankings."""

import numpy as np
from numpy.typing import NDArray

from ...viewer.panels.table import Columns
from ...viewer.widgets.page import TaskPage
from ...viewer.widgets.videos import VideosPage, by_video
from .result import Irregularities
from .task import FIND_IRREGULAR
from .video import IRREGULAR_BEHAVIOUR, IrregularBehaviour


class IrregularPage(TaskPage):
    task = FIND_IRREGULAR
    opened = ("masks",)
    advice = "Open Ranking for the images that fail."

    def add_controls(self) -> None:
        self.add_table("Ranking", "The worst come first. Click a row to see it.", _ranking)


class IrregularBehaviourPage(VideosPage):
    task = IRREGULAR_BEHAVIOUR
    advice = "Play the first video: irregular behaviour glows."
    script_call = "nc.find_irregular(videos[:{examined}], videos[{examined}:] or None, 'avi'"

    def tabulate(self, result: IrregularBehaviour) -> tuple[Columns, NDArray]:
        return by_video(result, np.arange(len(result.scores)), score=np.round(result.scores, 2))


def _ranking(result: Irregularities) -> tuple[Columns, NDArray]:
    order = np.argsort(-result.scores, kind="stable")
    table = result.table()
    table = {name: table[name] for name in ("image", "verdict", "score", "threshold")} | table
    return {name: column[order] for name, column in table.items()}, order
