"""The demo subcommand: a task on its built-in sample."""

from argparse import ArgumentParser, Namespace
from itertools import count
from pathlib import Path

from ..pipeline.inputs import IMAGES
from ..registry import all_settings, task_named
from ..viewer.display import why_no_window

SUMMARY = "Run a built-in sample in napari. With no display, write the results to a folder."


def declare(parser: ArgumentParser) -> None:
    parser.set_defaults(run=run)
    add = parser.add_argument
    text = "(default: %(default)s)"
    add("task", nargs="?", type=_spelled, choices=all_settings(), default="cosegment", help=text)
    add("--out", type=Path, metavar="DIR", help="Write the results here, and open no window.")
    add("--overwrite", action="store_true", help="Write into a folder that is not empty.")


def run(options: Namespace) -> None:
    task = task_named(options.task)
    if not options.out:
        if not (reason := why_no_window()):
            from ..viewer.launch import open_sample

            open_sample(task)
            return
        print(f"Writing the results to a folder, as napari cannot open: {reason}", flush=True)
    from ..pipeline.runner import Runner
    from ..samples import load
    from .destination import check_destination
    from .running import report, save, watching

    folder = options.out or _free_folder("composition-demo")
    check_destination(folder, overwrite=options.overwrite)
    inputs = task.prepare({IMAGES: load(task.sample), **task.sample_inputs()})
    with watching() as watcher:
        result = Runner(task).run(inputs, task.settings(), watcher)
    report(result)
    save(result, folder, overwrite=options.overwrite)


def _spelled(name: str) -> str:
    return name.replace("-", "_")


def _free_folder(name: str) -> Path:
    folders = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())
