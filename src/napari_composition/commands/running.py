"""One run of a command: from its files, past bad ones, to the results."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ..common.errors import BadImages, InputError
from ..execution.compiling import announcing_compilation
from ..execution.job import Watcher
from ..execution.journal import Journal
from ..execution.progress import reporting
from ..formats.files import expanded
from ..formats.intake import Collection, address_of, as_collection
from ..pipeline.settings import TaskSettings
from ..pipeline.stages import Runner
from ..runs.record import RECORD
from ..runs.replacing import SETTINGS, files_of_run, input_files
from ..runs.result import Result
from ..runs.saving import file_stems
from ..runs.summary import by_stem
from .command import Command
from .destination import Destination
from .leaving_out import LeftOut
from .scheduler import connected

SOME_LEFT_OUT = 3
_NOT_OF_THE_REQUEST = ("run", "out", "view", "overwrite", "scheduler")


def run(command: Command, settings: TaskSettings, options: Namespace) -> int:
    left_out, out, runner = LeftOut(), None, Runner(resolve_name(command.task))
    with ExitStack() as stack:
        if options.out:
            out = Destination(options.out, _request(settings, options), overwrite=options.overwrite)
            stack.enter_context(out.kept_until_done())
            if out.is_resumed:
                print(f"Resuming the unfinished run in {out.folder}", file=sys.stderr)
        images = _read(command, options, left_out)
        if out:
            out.protect(_files_read(options))
        _note_unused_inputs(options)
        executor = stack.enter_context(connected(options.scheduler))
        if out and command.is_batch(options, images):
            from .batch import run_batch

            inputs = {"images": _with_final_stems(images), **command.extra_inputs(options, images)}
            with watching(executor) as watcher:
                count = run_batch(command.task, settings, inputs, watcher, out, left_out)
            print(f"Saved the results for {count} image(s) in {out.folder}")
        else:
            with watching(executor, out.journal if out else None) as watcher:
                result = _compute(command, runner, settings, options, images, watcher, left_out)
            if out:
                out.begin_writing()
                result.values = {**result.values, "input_files": out.inputs}
            report(result, out.folder if out else None, overwrite=bool(out and out.overwrite))
    if left_out.faults:
        print(f"error: {len(left_out.faults)} image(s) were left out.", file=sys.stderr)
    if options.view:
        from ..viewer.inputs.sources import Source
        from ..viewer.launch import open_run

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


def report(result: Result, folder: Path | None, *, overwrite: bool) -> None:
    """Print the result's notes, and save it."""
    for note in filter(None, result.notes):
        print(f"note: {note}", file=sys.stderr)
    if folder:
        saved = result.save(folder, overwrite=overwrite)
        print(f"Saved the results for {len(result.names)} {result.noun}(s) in {saved}")


def _request(settings: TaskSettings, options: Namespace) -> Any:
    given = {name: at for name, at in vars(options).items() if name not in _NOT_OF_THE_REQUEST}
    given["images"] = [path.expanduser().resolve() for path in options.images]
    return settings, sorted(given.items())


def _read(command: Command, options: Namespace, left_out: LeftOut) -> Collection:
    faults: dict[Any, str] = {}
    may_skip = command.may_leave_out(options)
    images = as_collection(options.images, options.axes, faults=faults if may_skip else None)
    left_out.add(faults)
    options.left_out = left_out.faults
    return images


def _files_read(options: Namespace) -> Iterator[Path]:
    """All that the options name, also the images that are left out."""
    given = {name: at for name, at in vars(options).items() if name not in _NOT_OF_THE_REQUEST}
    for name, value in given.items():
        for path in map(Path.expanduser, input_files(value)):
            if name == "settings" and path.is_dir():
                yield path / SETTINGS
            elif name == "hints" and (path / SETTINGS).exists():
                yield from path.glob("hints/*")
            else:
                with suppress(InputError):  # reading it will say why
                    yield from expanded(path)


def _note_unused_inputs(options: Namespace) -> None:
    """--settings takes a run's settings alone, which could pass for repeating that run."""
    if not options.settings or RECORD not in (files := files_of_run(options.settings)):
        return
    with suppress(OSError, ValueError, LookupError):
        axes = json.loads((options.settings / RECORD).read_bytes())["inputs"]["given_axes"]
        if not options.axes:
            print(f"note: that run also had --axes {axes}", file=sys.stderr)
    if by_stem(files, "hints") and not options.hints:
        print(f"note: that run also had hints: add --hints {options.settings}", file=sys.stderr)


def _with_final_stems(images: Collection) -> Collection:
    """So that the names of files do not depend on which images turn out bad."""
    return tuple(replace(i, stem=stem) for i, stem in zip(images, file_stems(images), strict=True))


def _compute(
    command: Command,
    runner: Runner,
    settings: TaskSettings,
    options: Namespace,
    images: Collection,
    watcher: Watcher,
    left_out: LeftOut,
) -> Result:
    while True:
        inputs = {"images": images, **command.extra_inputs(options, images), **left_out.as_input()}
        inputs |= {"given_axes": options.axes} if options.axes else {}
        try:
            return runner.run(inputs, settings, watcher)
        except BadImages as error:
            rest = tuple(item for item in _with_final_stems(images) if item not in error.faults)
            if not (command.may_leave_out(options) and 0 < len(rest) < len(images)):
                raise
            faults = error.faults
            left_out.add({item: faults[item] for item in images if item in faults})
            images = rest
