"""One run of a command: from its files, past bad ones, to the results."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..common.errors import InputError
from ..execution.compiling import announcing_compilation
from ..execution.job import Watcher
from ..execution.journal import Journal
from ..execution.progress import reporting
from ..formats.files import expanded
from ..formats.intake import address_of, as_collection
from ..images.item import Collection
from ..pipeline.corrections import CORRECTIONS
from ..pipeline.corrections import FILE as CORRECTIONS_FILE
from ..pipeline.inputs import IMAGES, LEFT_OUT
from ..pipeline.model import MODEL
from ..pipeline.runner import Runner
from ..pipeline.settings import TaskSettings
from ..pipeline.task import Task
from ..pipeline.values import Key, Values
from ..runs.record import RECORD
from ..runs.replacing import SETTINGS, files_of_run
from ..runs.result import Result
from ..runs.summary import by_stem
from .batch import save_each
from .destination import Destination
from .leaving_out import LeftOut, with_final_stems
from .scheduler import connected

SOME_LEFT_OUT = 3
_NOT_OF_THE_REQUEST = ("run", "out", "view", "overwrite", "scheduler", "formats", "classes")


def run(task: Task, settings: TaskSettings, options: Namespace) -> int:
    left_out, out, runner = LeftOut(), None, Runner(task)
    for each in task.inputs:
        options.images = each.image_paths(options.images, options)
    may_leave_out = not any(each.needs_every_image(options) for each in task.inputs)

    def prepare(images: Collection) -> Values:
        given: dict[Key, Any] = {each: each.from_options(options) for each in task.inputs}
        return task.prepare(given | {IMAGES: images, LEFT_OUT: left_out.rows()})

    with ExitStack() as stack:
        if options.out:
            out = Destination(options.out, _request(settings, options), overwrite=options.overwrite)
            stack.enter_context(out.kept_until_done())
            if out.is_resumed:
                print(f"Resuming the unfinished run in {out.folder}", file=sys.stderr)
        faults: dict[Any, str] = {}
        images = as_collection(
            options.images,
            options.axes,
            volumes=task.takes_volumes,
            faults=faults if may_leave_out else None,
        )
        left_out.add(faults)
        if out:
            out.protect(_files_read(task, options))
        _note_unused_inputs(task, options)
        executor = stack.enter_context(connected(options.scheduler))
        is_batch = task.is_per_image and may_leave_out and len(images) > 1 and not options.view
        is_batch = is_batch and not task.joins_images(Values({IMAGES: images}), settings)
        with watching(executor, out.journal if out and not is_batch else None) as watcher:

            def compute(images: Collection) -> Any:
                if out and is_batch:
                    return save_each(
                        task, settings, prepare(with_final_stems(images)), watcher, out
                    )
                return runner.run(prepare(images), settings, watcher)

            result = left_out.going_on(compute, images) if may_leave_out else compute(images)
        if out and is_batch:
            print(f"Saved the results for {result} image(s) in {out.folder}")
        else:
            report(result)
            if out:
                out.begin_writing()
                result.protected = out.inputs
                save(result, out.folder, overwrite=out.overwrite)
                for name in dict.fromkeys(options.formats):
                    result.export(
                        out.folder / name, name, classes=options.classes, overwrite=out.overwrite
                    )
                    print(f"Exported to {out.folder / name}")
    if left_out.faults:
        print(f"error: {len(left_out.faults)} image(s) were left out.", file=sys.stderr)
    if options.view:
        from ..viewer.launch import open_run
        from ..viewer.sources.source import Source

        paths, axes = tuple(path.absolute() for path in options.images), options.axes
        without = tuple(map(address_of, left_out.faults))
        open_run(runner, result, Source((), paths, axes and axes.upper(), without))
    return SOME_LEFT_OUT if left_out.faults else 0


@contextmanager
def watching(executor: Executor | None = None, journal: Journal | None = None) -> Iterator[Watcher]:
    with (
        reporting(True) as bar,
        announcing_compilation(bar) as show,
        Watcher(show, executor=executor, journal=journal) as watcher,
    ):
        yield watcher


def report(result: Result) -> None:
    for note in filter(None, result.notes):
        print(f"note: {note}", file=sys.stderr)
    if result.summary:
        print(result.summary)


def save(result: Result, folder: Path, *, overwrite: bool) -> None:
    saved = result.save(folder, overwrite=overwrite)
    print(f"Saved the results for {len(result.names)} {result.noun}(s) in {saved}")


def _request(settings: TaskSettings, options: Namespace) -> Any:
    given = {name: at for name, at in vars(options).items() if name not in _NOT_OF_THE_REQUEST}
    given["images"] = [path.expanduser().resolve() for path in options.images]
    return settings, sorted(given.items())


def _files_read(task: Task, options: Namespace) -> Iterator[Path]:
    """All that the options name, also the images that are left out."""
    if options.settings:
        path = options.settings.expanduser()
        yield path / SETTINGS if path.is_dir() else path
    for path in (path for each in task.inputs for path in each.files_read(options)):
        with suppress(InputError):  # reading it will say why
            yield from expanded(path)


def _note_unused_inputs(task: Task, options: Namespace) -> None:
    """--settings takes a run's settings alone, which could pass for repeating that run."""
    if not options.settings or RECORD not in (files := files_of_run(options.settings)):
        return
    with suppress(OSError, ValueError, LookupError):
        record = json.loads((options.settings / RECORD).read_bytes())
        for each in task.inputs:
            if getattr(options, each.keyword, True) is not None:
                continue
            option, entry = f"--{each.keyword.replace('_', '-')}", record["inputs"].get(each.name)
            if by_stem(files, each.name) or (each is CORRECTIONS and CORRECTIONS_FILE in files):
                had = f"{each.name}: add {option} {options.settings}"
            elif each is MODEL and entry:
                had = f"a run applied: add {option} {options.settings}"
            elif isinstance(entry, str | list):
                had = f"{option} {' '.join(map(str, np.ravel(entry)))}"
            else:
                had = option * (each.name in record["collections"])
            if had:
                print(f"note: that run also had {had}", file=sys.stderr)
