"""The cosegment subcommand, and its hint files."""

from argparse import ArgumentParser, Namespace
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.errors import InputError
from ..tasks.cosegment.settings import CosegmentSettings
from .command import Command, add_descriptors_option

if TYPE_CHECKING:
    from ..formats.intake import Collection


class HintedCommand(Command):
    """A task that takes descriptors and hints."""

    def add_options(self, parser: ArgumentParser) -> None:
        add_descriptors_option(parser)
        parser.add_argument(
            "--hints",
            type=Path,
            metavar="PATH",
            help="A folder of label images that are named like their images, one stack of them, "
            "or a saved run: 1 object, 2 background, 0 unknown.",
        )

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        from ..images.hints import as_hints

        folder = getattr(options, "hints", None)
        unused = {source.stem for source in getattr(options, "left_out", ())}
        hints = folder and _read_hints(folder.expanduser(), images, unused)
        return {"hints": as_hints(hints, images)}


class CosegmentCommand(HintedCommand):
    def __init__(self) -> None:
        task = "napari_composition.tasks.cosegment.task:COSEGMENT"
        super().__init__(CosegmentSettings, task, sample="cups")


def _read_hints(folder: Path, images: "Collection", unused: set[str]) -> Any:
    from ..formats.files import list_images, read_labels
    from ..runs.saving import file_stems

    if folder.is_file():
        return read_labels(folder)
    if (folder / "settings.json").exists():
        folder /= "hints"
    hints: dict[str, Any] = dict.fromkeys(file_stems(images))
    for path in list_images(folder):
        if path.stem in hints:
            hints[path.stem] = read_labels(path).squeeze()
        elif path.stem not in unused:
            raise InputError(f"The hints in {path} belong to no image: none is named {path.stem}.")
    return list(hints.values())
