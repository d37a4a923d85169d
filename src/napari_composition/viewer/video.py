"""Plugins > Composition > Segment video."""

from collections.abc import Hashable
from pathlib import Path

from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog

from ..core.video import check_one_time_axis
from ..core.video_files import VIDEO_SUFFIXES
from ..segment.video.result import VideoSegmentation
from ..segment.video.task import SEGMENT_VIDEO
from .cosegment.explain import Card, pair, tile
from .cosegment.mask_widget import MaskWidget
from .frame import Frame
from .parts import button
from .session import ExtraInputs


class SegmentVideoWidget(MaskWidget):
    task = SEGMENT_VIDEO
    opened = ("saliency", "masks")
    advice = "Wrong object? Paint hints on one frame. To see who voted, open Explain and click."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, explain_votes)
        self.file_button = button("File…", "Use a video file, read frame by frame.", self._ask)
        if layout := self.picker.layout():
            layout.addWidget(self.file_button)

    def extra_inputs(self) -> ExtraInputs:
        hints = super().extra_inputs()

        def read(frame: Frame) -> dict[str, Hashable]:
            check_one_time_axis(frame.lead, "N" * len(frame.lead))
            return hints(frame)

        return read

    def _ask(self) -> None:
        kinds = f"Videos ({' '.join(f'*{suffix}' for suffix in sorted(VIDEO_SUFFIXES))})"
        if path := QFileDialog.getOpenFileName(self, "Choose a video", "", kinds)[0]:
            self.picker.choose_paths([Path(path)])


def explain_votes(
    result: VideoSegmentation, index: int, point: tuple[float, float]
) -> tuple[str, list[Card]]:
    row, column = (round(at) for at in point)
    voters, copies = result.explain(index, (row, column)), result.values["superpixels"].copies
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
