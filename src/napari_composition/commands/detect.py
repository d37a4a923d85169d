"""The detect subcommand."""

from argparse import ArgumentParser, Namespace
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from ..tasks.detect.settings import DetectSettings
from .command import Command, add_descriptors_option

if TYPE_CHECKING:
    from ..formats.intake import Collection


class DetectCommand(Command):
    def __init__(self) -> None:
        task = "napari_composition.tasks.detect.task:DETECT"
        super().__init__(DetectSettings, task, sample="hearts")

    def add_options(self, parser: ArgumentParser) -> None:
        text = "The picture or sketch to look for."
        parser.add_argument("--template", type=Path, metavar="FILE", required=True, help=text)
        parser.add_argument(
            "--box",
            type=int,
            nargs=4,
            metavar=("TOP", "LEFT", "BOTTOM", "RIGHT"),
            help="Use only this part of the template's file.",
        )
        add_descriptors_option(parser)

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        from ..samples.hearts import heart_sketch
        from ..tasks.detect.template import as_template

        if "template" not in options:  # the demo
            return {"template": as_template(heart_sketch())}
        return {"template": as_template(options.template, options.box, options.axes)}
