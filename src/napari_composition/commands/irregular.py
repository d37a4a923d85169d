"""The find_irregular subcommand."""

from argparse import ArgumentParser, Namespace
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from ..tasks.find_irregular.settings import IrregularSettings
from .command import Command, add_descriptors_option

if TYPE_CHECKING:
    from ..formats.intake import Collection


class IrregularCommand(Command):
    def __init__(self) -> None:
        task = "napari_composition.tasks.find_irregular.task:FIND_IRREGULAR"
        super().__init__(IrregularSettings, task, sample="walls")

    def add_options(self, parser: ArgumentParser) -> None:
        text = "A folder or files without faults. Otherwise each image is composed from itself."
        parser.add_argument("--references", type=Path, nargs="+", metavar="PATH", help=text)
        add_descriptors_option(parser)

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        from ..tasks.find_irregular.task import as_references

        paths = tuple(getattr(options, "references", None) or ())
        axes = getattr(options, "axes", None)
        # No stage needs the paths, but the widget that --view opens does.
        return {"references": as_references(paths or None, axes), "reference_paths": paths}
