"""A task as a subcommand."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.errors import InputError
from ..pipeline.fields import Field, fields, stage_fields
from ..pipeline.settings import TaskSettings

if TYPE_CHECKING:
    from ..formats.intake import Collection


@dataclass(frozen=True)
class Command:
    """A task whose only input is its images needs no subclass."""

    settings: type[TaskSettings]
    task: str  # "module:NAME" of the `Task`, which is slow to import
    sample: str  # the key in `samples.SAMPLES` that `demo` runs on

    def add_options(self, parser: ArgumentParser) -> None:
        """Add the options that are special to this task."""

    def extra_inputs(self, options: Namespace, images: "Collection") -> dict[str, Hashable]:
        """The task's inputs other than "images"."""
        return {}

    def declare(self, parser: ArgumentParser) -> None:
        parser.set_defaults(run=self.run)
        add = parser.add_argument
        add("images", nargs="+", type=Path, metavar="IMAGES", help="A folder, or image files.")
        add("--out", type=Path, metavar="DIR", help="The folder for the results.")
        add("--view", action="store_true", help="Open the results in napari.")
        add("--overwrite", action="store_true", help="Write into a folder that is not empty.")
        add(
            "--settings",
            type=Path,
            metavar="FILE",
            help="A settings file or a saved run. Other options take precedence over it.",
        )
        add("--axes", help="Those of each TIFF or Zarr, such as ZYX or TCYX, in place of its own.")
        add("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")
        for field in fields(self.settings):
            _add_flag(parser, field.name, field)
        self.add_options(parser)
        for stage, own in stage_fields(self.settings).items():
            group = parser.add_argument_group(f"settings of the {stage} stage")
            for field in own:
                _add_flag(group, f"{stage}.{field.name}", field)

    def may_leave_out(self, options: Namespace) -> bool:
        """Whether the run still means the same without some of the images."""
        return True

    def is_batch(self, options: Namespace, images: "Collection") -> bool:
        """Whether to take the images one by one, and save each as soon as it is done."""
        return False

    def run(self, options: Namespace) -> int:
        """Gives the exit status."""
        from ..viewer.display import why_no_window
        from .running import run

        settings = self._chosen_settings(options)
        if not (options.out or options.view):
            raise InputError("Say where the results go: --out DIR, --view, or both.")
        if options.view and (reason := why_no_window()):
            raise InputError(f"--view cannot open napari: {reason}")
        return run(self, settings, options)

    def _chosen_settings(self, options: Namespace) -> TaskSettings:
        given = vars(options)
        changes = {field.name: given.get(field.name) for field in fields(self.settings)}
        for stage, own in stage_fields(self.settings).items():
            changes[stage] = {field.name: given.get(f"{stage}.{field.name}") for field in own}
        return self.settings.coerce(options.settings, **changes)


def add_descriptors_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--descriptors",
        dest="descriptors.kind",
        default=SUPPRESS,
        metavar="KIND",
        help="Short for --descriptors.kind. Use dinov2 for learned descriptors.",
    )


def _add_flag(parser: Any, name: str, field: Field) -> None:
    span = "" if None in (field.low, field.high) else f"{field.low} to {field.high}; "
    shape: dict[str, Any] = {"type": field.parse, "metavar": "VALUE"}
    if field.kind is bool:
        shape = {"action": BooleanOptionalAction}
    elif field.choices:
        shape["metavar"] = "{" + ",".join(map(str, field.choices)) + "}"
    text = f"{field.help} ({span}default: {field.default})".replace("%", "%%")
    parser.add_argument(
        f"--{name.replace('_', '-')}", dest=name, default=SUPPRESS, help=text, **shape
    )
