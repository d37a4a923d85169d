"""The napari-composition command."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from . import __version__
from .commands import COMMANDS, demo
from .core.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand, and give the exit status."""
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    return 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="napari-composition",
        description="Visual inference from what recurs in your own images. No training.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    entries = [(each.settings.task, each.settings.__doc__, each) for each in COMMANDS]
    for name, summary, command in (*entries, ("demo", demo.SUMMARY, demo)):
        subparser = subcommands.add_parser(name, help=summary, description=summary)
        command.declare(subparser)
        subparser.set_defaults(run=command.run)
        if command is not demo:  # the full list of settings would bury every error message
            subparser.usage = "%(prog)s IMAGES... [--out DIR] [--view] [options]"
    return parser
