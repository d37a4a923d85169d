"""A task as a subcommand."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..pipeline.fields import Field, fields, stage_fields
from ..pipeline.settings import TaskSettings
from ..registry import task_named
from ..runs.exporting import check_exportable, has_objects
from . import export


def declare(parser: ArgumentParser, settings: type[TaskSettings]) -> None:
    """An option for each input and setting."""
    parser.set_defaults(run=partial(_run, settings), formats=(), classes=None)
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="The folder for the results.")
    add("--view", action="store_true", help="Open the results in napari.")
    add("--overwrite", action="store_true", help="Write into a folder that is not empty.")
    add(
        "--settings",
        type=Path,
        metavar="FILE",
        help="A settings file or a saved run. Other options take precedence over it.",
    )
    add("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")
    if has_objects(settings):
        export.add_options(parser)
    for each in settings.all_inputs():
        each.declare(parser)
    for field in fields(settings):
        _add_flag(parser, field.name, field)
    shortcuts = {"descriptors.kind": "descriptors", "proposals.kind": "proposals"}
    shortcuts |= {name: short for short, name in settings.shortcuts.items()}
    for stage, own in stage_fields(settings).items():
        group = parser.add_argument_group(f"settings of the {stage} stage")
        for field in own:
            _add_flag(group, name := f"{stage}.{field.name}", field, shortcuts.get(name))


def _run(declared: type[TaskSettings], options: Namespace) -> int:
    """Gives the exit status."""
    from ..viewer.display import why_no_window
    from .running import run

    given = vars(options)
    changes = {field.name: given.get(field.name) for field in fields(declared)}
    for stage, own in stage_fields(declared).items():
        changes[stage] = {field.name: given.get(f"{stage}.{field.name}") for field in own}
    settings = declared.coerce(options.settings or given.get("apply"), **changes)
    if not (options.out or options.view):
        raise InputError("Say where the results go: --out DIR, --view, or both.")
    if options.formats and not options.out:
        raise InputError("--export needs --out DIR.")
    if options.classes and not options.formats:
        raise InputError("--classes names the classes of an export. Add --export FORMAT.")
    if options.formats:
        check_exportable(settings)
    if options.view and (reason := why_no_window()):
        raise InputError(f"--view cannot open napari: {reason}")
    return run(task_named(declared.task), settings, options)


def _add_flag(parser: Any, name: str, field: Field, short: str | None = None) -> None:
    span = "" if None in (field.low, field.high) else f"{field.low} to {field.high}; "
    shape: dict[str, Any] = {"type": field.parse, "metavar": "VALUE"}
    if field.kind is bool:
        shape = {"action": BooleanOptionalAction}
    elif field.choices:
        shape["metavar"] = "{" + ",".join(map(str, field.choices)) + "}"
    text = f"{field.help} ({span}default: {field.default})".replace("%", "%%")
    flags = [f"--{each.replace('_', '-')}" for each in (name, short) if each]
    parser.add_argument(*flags, dest=name, default=SUPPRESS, help=text, **shape)
