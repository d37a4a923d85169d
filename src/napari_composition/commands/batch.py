"""Runs a task whose images do not depend on each other, and saves each as soon as it is done."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from ..common.checksums import checksum
from ..common.errors import Cancelled, InputError
from ..common.threads import one_blas_thread
from ..execution.job import Job, Watcher
from ..execution.memory import at_once
from ..formats.tables import Columns
from ..images.item import Item
from ..pipeline.inputs import IMAGES, LEFT_OUT
from ..pipeline.runner import Runner
from ..pipeline.settings import TaskSettings
from ..pipeline.task import Task
from ..pipeline.values import Values
from ..pipeline.views import Figure, Planes
from ..registry import task_named
from ..runs.record import Entry, layer_arrays, layer_records
from ..runs.replacing import files_in, refuse_own_inputs, written_by_run
from ..runs.saving import staging
from ..runs.summary import Contents, finish_run
from ..runs.writing import joined_tables, write_outputs
from .destination import Destination

_WORKING_BYTES = 60  # a pixel


@dataclass(frozen=True)
class Done:
    """What is kept of one image, until all are done."""

    files: dict[str, str]  # with their checksums
    tables: dict[str, Columns]
    layers: list[dict[str, Any]]
    arrays: list[Entry]
    dtype: str
    note: str


def save_each(
    task: Task, settings: TaskSettings, inputs: Values, watcher: Watcher, out: Destination
) -> int:
    """Gives the number of images. Bad ones raise `BadImages` once all others are saved."""
    images, journal = inputs[IMAGES], out.journal
    extra = inputs | {IMAGES: (), LEFT_OUT: None}

    kinds = task.layer_files.values()
    expected = (
        f"{kind}/{i.stem}.{end}" for kind in kinds for i in images for end in ("png", "tif")
    )
    refuse_own_inputs(out.folder, expected, out.inputs)

    def key(item: Item) -> object:
        return settings, extra.by_name, item.key, item.shape, item.channels, item.stem

    def recall(item: Item) -> Done | None:
        old = journal[key(item)] if key(item) in journal else None  # noqa: SIM401
        return old if old and all((out.folder / name).exists() for name in old.files) else None

    done = [recall(item) for item in images]
    todo = [index for index, old in enumerate(done) if not old]
    job = Job(settings.seed, watcher, task.title)
    job.advance(1 - (share := len(todo) / len(images)))
    work = partial(_process, job=job, task=task.name, settings=settings, extra=extra)
    left, most = [images[at] for at in todo], at_once(images, _WORKING_BYTES)
    with one_blas_thread():
        for number, (new, files) in job.each(work, left, share=share, at_once=most):
            _publish(out, files, done)
            journal[key(left[number])] = done[todo[number]] = new  # and not the pictures
            if new.note:
                tqdm.write(f"note: {new.note}", sys.stderr)
    _finish(out, task, settings, inputs, [one for one in done if one])
    return len(images)


def _process(
    item: Item, job: Job, task: str, settings: TaskSettings, extra: Values
) -> tuple[Done, dict[str, bytes]]:
    def work() -> tuple[Done, dict[str, bytes]]:
        watcher = Watcher(cancel=job.watcher.cancel)
        own = task_named(task)
        result = Runner(own).run(extra | {IMAGES: (item,)}, settings, watcher)
        with TemporaryDirectory() as scratch:
            tables = write_outputs(result, own.outputs, (item,), Path(scratch))
            files = {name: Path(scratch, name).read_bytes() for name in files_in(Path(scratch))}
        views = {  # a figure sums up all images, so one image's would mislead
            stage: [view for view in each if not isinstance(view, Figure)]
            for stage, each in result.views.items()
        }
        layers = layer_records(views, own.layer_files)
        arrays = list(layer_arrays(views, own.layer_files, 1))
        shown = (view for each in views.values() for view in each if view.visible)
        dtypes = [view.draw(0).dtype.str for view in shown if isinstance(view, Planes)]
        checksums = {name: checksum(data) for name, data in files.items()}
        return Done(checksums, tables, layers, arrays, " ".join(dtypes), result.notes[0]), files

    try:
        return job.call(work)
    except (Cancelled, InputError):
        raise
    except Exception as error:  # whatever one image provokes, the others are worth finishing
        raise InputError(f"{item.name} failed with {error!r}.") from None


def _publish(out: Destination, files: Mapping[str, bytes], done: list[Done | None]) -> None:
    out.begin_writing()
    if earlier := written_by_run(out.folder):  # it goes now, so that the two runs never mix
        for name in (name for one in done if one for name in one.files):
            earlier.pop(name, None)
    with staging(
        out.folder, overwrite=out.overwrite, earlier=earlier, inputs=out.inputs
    ) as scratch:
        for name, data in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_bytes(data)


def _finish(
    out: Destination, task: Task, settings: TaskSettings, inputs: Values, done: list[Done]
) -> None:
    layers = [dict(layer) for layer in done[0].layers]
    for layer, alike in zip(layers, zip(*(one.layers for one in done), strict=True), strict=True):
        if layer["files"] and layer["visible"] and layer["kind"] == "image":
            is_mixed = len({one.dtype for one in done}) > 1
            layer["is_composite"] = is_mixed or any(each["is_composite"] for each in alike)
            layer["style"] = {
                **layer["style"],
                "rgb": is_mixed or any(each["style"].get("rgb") for each in alike),
            }
    arrays = (
        ((name, index, part), array)
        for index, one in enumerate(done)
        for (name, _, part), array in one.arrays
    )
    names, tables = [item.name for item in inputs[IMAGES]], [one.tables for one in done]
    published = {name: written for one in done for name, written in one.files.items()}
    contents = Contents(names, joined_tables(tables), layers, arrays, published)
    with staging(out.folder, overwrite=out.overwrite, inputs=out.inputs) as scratch:
        finish_run(scratch, out.folder, task, settings, inputs, contents)
