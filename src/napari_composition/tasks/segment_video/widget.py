"""What the Segment video widget adds: the Explain tab."""

from ...viewer.panels.explain import Card, ExplainPanel, pair, tile
from ...viewer.widgets.page import TaskPage
from .result import VideoSegmentation
from .stages import SUPERPIXELS
from .task import SEGMENT_VIDEO


class SegmentVideoPage(TaskPage):
    task = SEGMENT_VIDEO
    opened = ("saliency", "masks")
    advice = "Wrong object? Paint hints on one frame. To see who voted, open Explain and click."

    def add_controls(self) -> None:
        self.explain = ExplainPanel(self, _explain)
        self.tabs.addTab(self.explain, "Explain")


def _explain(
    result: VideoSegmentation, index: int, point: tuple[float, float]
) -> tuple[str, list[Card]]:
    row, column = (round(at) for at in point)
    voters, copies = result.explain(index, (row, column)), result.values[SUPERPIXELS].copies
    height, width = result.images[index].shape
    own = tile(copies[index], spot=((row + 0.5) / height, (column + 0.5) / width))
    cards = [
        (
            pair(own, tile(copies[voter.frame], spot=voter.centre)),
            f"Frame {voter.frame}: weight {voter.weight:.0%}, likelihood {voter.likelihood:.2f}",
            voter.frame,
        )
        for voter in voters
    ]
    verdict = "object" if result.masks[index][row, column] else "background"
    share = sum(voter.weight for voter in voters if voter.likelihood > 0.5)
    text = (
        f"({row}, {column}) in frame {index} is {verdict}. Of its matches in other frames, "
        f"{share:.0%} by weight vote for object. Click a pair to go to that frame."
    )
    return text, cards
