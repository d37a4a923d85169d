"""The napari-composition command."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from .commands import command, demo, export
from .common.errors import InputError
from .common.version import VERSION
from .execution.dask_workers import ClusterFailed
from .registry import all_settings


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand, and give the exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    options = _parser().parse_args([*map(_spelled, words[:1]), *words[1:]])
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
    parser.add_argument("--version", action="version", version=VERSION)
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, settings in all_settings().items():
        summary = settings.__doc__
        # The full list of settings in the usage line would bury every error message.
        usage = "%(prog)s IMAGES... [--out DIR] [--view] [options]"
        own = subcommands.add_parser(_spelled(name), help=summary, description=summary, usage=usage)
        command.declare(own, settings)
    for name, module in {"export": export, "demo": demo}.items():
        module.declare(
            subcommands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        )
    return parser


def _spelled(name: str) -> str:
    """A task may be named as in Python too."""
    return name.replace("_", "-")
