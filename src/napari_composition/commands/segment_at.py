"""The segment_at subcommand."""

from argparse import ArgumentParser, Namespace
from collections.abc import Hashable
from typing import TYPE_CHECKING

from ..tasks.segment_at.settings import SAMPLE_POINT, SegmentAtSettings
from .command import Command, add_descriptors_option

if TYPE_CHECKING:
    from ..formats.intake import Collection


class SegmentAtCommand(Command):
    def __init__(self) -> None:
        task = "napari_composition.tasks.segment_at.task:SEGMENT_AT"
        super().__init__(SegmentAtSettings, task, sample="cups")

    def add_options(self, parser: ArgumentParser) -> None:
        text = "ROW COLUMN of the point. Among several images, IMAGE ROW COLUMN, all from 0."
        parser.add_argument("--point", type=int, nargs="+", metavar="N", required=True, help=text)
        add_descriptors_option(parser)

    def may_leave_out(self, options: Namespace) -> bool:
        return False  # --point counts the images

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        from ..tasks.segment_at.task import point_inputs

        return point_inputs(getattr(options, "point", SAMPLE_POINT), images)
