"""The segment_video subcommand."""

from argparse import Namespace
from collections.abc import Hashable
from typing import TYPE_CHECKING

from ..segment.video.settings import SegmentVideoSettings
from .cosegment import HintedCommand

if TYPE_CHECKING:
    from ..core.intake import Collection


class SegmentVideoCommand(HintedCommand):
    def __init__(self) -> None:
        task = "napari_composition.segment.video.task:SEGMENT_VIDEO"
        super().__init__(SegmentVideoSettings, task, sample="passers_by")

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        from ..core.video import check_stacks

        check_stacks(getattr(options, "images", ()))
        return super().extra_inputs(options, images)
