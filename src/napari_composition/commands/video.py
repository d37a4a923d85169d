"""The segment_video and describe_video subcommands."""

from argparse import Namespace
from collections.abc import Hashable
from typing import TYPE_CHECKING

from ..actions.settings import DescribeVideoSettings
from ..tasks.segment_video.settings import SegmentVideoSettings
from .command import Command
from .cosegment import HintedCommand

if TYPE_CHECKING:
    from ..formats.intake import Collection


class SegmentVideoCommand(HintedCommand):
    def __init__(self) -> None:
        task = "napari_composition.tasks.segment_video.task:SEGMENT_VIDEO"
        super().__init__(SegmentVideoSettings, task, sample="passers_by")

    def may_leave_out(self, options: Namespace) -> bool:
        return False


class DescribeVideoCommand(Command):
    def __init__(self) -> None:
        task = "napari_composition.tasks.describe_video.task:DESCRIBE_VIDEO"
        super().__init__(DescribeVideoSettings, task, sample="exercises")

    def may_leave_out(self, options: Namespace) -> bool:
        return False

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        return {"lengths": (len(images),)}
