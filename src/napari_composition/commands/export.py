"""Other tools' formats: options of the tasks that find objects, and a subcommand for saved runs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..runs.exporting import FORMATS

SUMMARY = "Write the objects of a saved run in other tools' formats, without computing again."


def declare(parser: ArgumentParser) -> None:
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN", help="The folder of a saved run.")
    add("format", choices=FORMATS)
    add("--out", type=Path, metavar="DIR", help="The folder for the files (default: RUN/FORMAT).")
    _add_classes(parser)
    add("--images", dest="search", type=Path, metavar="DIR", help="Where its images have moved to.")
    add("--overwrite", action="store_true", help="Replace an earlier export.")


def add_options(parser: ArgumentParser) -> None:
    text = f"Also write the objects into DIR/FORMAT, as any of {', '.join(FORMATS)}."
    parser.add_argument(
        "--export", dest="formats", nargs="+", choices=FORMATS, metavar="FORMAT", help=text
    )
    _add_classes(parser)


def run(options: Namespace) -> None:
    from ..runs.reopen import load

    saved = load(options.folder, options.search)
    folder = options.out or saved.folder / options.format
    saved.export(folder, options.format, classes=options.classes, overwrite=options.overwrite)
    print(f"Exported to {folder}")


def _add_classes(parser: ArgumentParser) -> None:
    text = "The name of the objects' class in those formats, or one for each cluster in order."
    parser.add_argument("--classes", nargs="+", metavar="NAME", help=text)
