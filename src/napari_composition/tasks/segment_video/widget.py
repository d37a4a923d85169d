"""Plugins > Composition > Segment video, and Describe video."""

from pathlib import Path

from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog

from ...formats.video import check_one_time_axis
from ...viewer.layers.frame import Frame
from ...viewer.mask_widget import MaskWidget
from ...viewer.panels.explain import Card, pair, tile
from ...viewer.panels.parts import VIDEO_FILES, button
from ...viewer.session import ExtraInputs
from ...viewer.task_widget import TaskWidget
from ..describe_video.task import DESCRIBE_VIDEO
from .result import VideoSegmentation
from .stages import SUPERPIXELS
from .task import SEGMENT_VIDEO


class SegmentVideoWidget(MaskWidget):
    task = SEGMENT_VIDEO
    opened = ("saliency", "masks")
    advice = "Wrong object? Paint hints on one frame. To see who voted, open Explain and click."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, explain_votes)
        _offer_files(self)

    def extra_inputs(self) -> ExtraInputs:
        hints = super().extra_inputs()
        return lambda frame: hints(_time_lapse(frame))


class DescribeVideoWidget(TaskWidget):
    task = DESCRIBE_VIDEO
    opened = ("descriptors",)
    advice = "Like colours mean like descriptors. Play the video to see them change."

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        _offer_files(self)

    def extra_inputs(self) -> ExtraInputs:
        return lambda frame: {"lengths": (len(_time_lapse(frame).images),)}


def _time_lapse(frame: Frame) -> Frame:
    check_one_time_axis(frame.lead)
    return frame


def _offer_files(widget: TaskWidget) -> None:
    def ask() -> None:
        if path := QFileDialog.getOpenFileName(widget, "Choose a video", "", VIDEO_FILES)[0]:
            widget.picker.choose_paths([Path(path)])

    widget.picker.buttons.addWidget(button("File…", "Use a video file, read frame by frame.", ask))


def explain_votes(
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
