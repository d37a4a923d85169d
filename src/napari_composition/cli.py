"""The napari-composition command."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from . import __version__
from .commands import COMMANDS, demo
from .commands.scheduler import ClusterFailed
from .common.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand, and give the exit status."""
    options = _parser().parse_args(arguments)
    resume = " The same command resumes the run." if options.out and "images" in options else ""
    try:
        return options.run(options) or 0
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except ClusterFailed as error:
        print(f"error: {error}{resume}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"Stopped.{resume}", file=sys.stderr)
        return 130


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="napari-composition",
        description="Visual inference from what recurs in your own images. No training.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        summary = command.settings.__doc__
        # The full list of settings in the usage line would bury every error message.
        usage = "%(prog)s IMAGES... [--out DIR] [--view] [options]"
        name = command.settings.task
        aliases = [name.replace("_", "-")] if "_" in name else []
        command.declare(
            subcommands.add_parser(
                name, aliases=aliases, help=summary, description=summary, usage=usage
            )
        )
    demo.declare(subcommands.add_parser("demo", help=demo.SUMMARY, description=demo.SUMMARY))
    return parser
