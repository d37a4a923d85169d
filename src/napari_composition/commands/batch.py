"""Runs a task whose images do not depend on each other, and saves each as soon as it is done."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from ..common.checksums import checksum
from ..common.errors import BadImages, Cancelled, InputError
from ..common.threads import one_blas_thread
from ..execution.job import Job, Watcher
from ..execution.memory import at_once
from ..formats.intake import Collection, Item
from ..formats.tables import Columns, joined
from ..optics.restored import WORKING_BYTES
from ..pipeline.settings import TaskSettings
from ..pipeline.stages import Runner
from ..pipeline.views import Figure
from ..runs.record import Entry, layer_arrays, layer_records, write_record
from ..runs.replacing import files_in, refuse_own_inputs, written_by_run
from ..runs.saving import staging
from ..runs.summary import write_summary
from .destination import Destination
from .leaving_out import LeftOut


@dataclass(frozen=True)
class Done:
    """What is kept of one image, until all are done."""

    files: dict[str, str] = field(default_factory=dict)  # with their checksums
    tables: dict[str, Columns] = field(default_factory=dict)
    layers: list[dict[str, Any]] = field(default_factory=list)
    arrays: list[Entry] = field(default_factory=list)
    dtype: str = ""
    note: str = ""
    fault: str = ""


def run_batch(
    task: str,
    settings: TaskSettings,
    inputs: Mapping[str, Any],
    watcher: Watcher,
    out: Destination,
    left_out: LeftOut,
) -> int:
    """Gives the number of images that were saved. `task` is as in `Command`."""
    images, journal = inputs["images"], out.journal
    extra = {name: value for name, value in inputs.items() if name != "images"}

    kinds = resolve_name(task).result.layer_files.values()
    expected = (
        f"{kind}/{i.stem}.{end}" for kind in kinds for i in images for end in ("png", "tif")
    )
    refuse_own_inputs(out.folder, expected, out.inputs)

    def key(item: Item) -> object:
        return settings, extra, item.key, item.stem

    def recall(item: Item) -> Done | None:
        old = journal[key(item)] if key(item) in journal else None  # noqa: SIM401
        return old if old and all((out.folder / name).exists() for name in old.files) else None

    done = [recall(item) for item in images]
    todo = [index for index, old in enumerate(done) if not old]
    # The journal gets what has been saved, not the pictures themselves.
    job = Job(settings.seed, replace(watcher, journal=None), resolve_name(task).title)
    job.advance(1 - len(todo) / len(images))
    work = partial(_process, job=job, task=task, settings=settings, extra=extra)
    options: dict[str, Any] = {"share": len(todo) / len(images)}
    options["at_once"] = at_once(images, WORKING_BYTES)
    with one_blas_thread():
        for number, (new, files) in job.each(work, [images[at] for at in todo], **options):
            item = images[todo[number]]
            if new.fault:
                left_out.add({item: new.fault})
                continue
            _publish(out, files, done)
            journal[key(item)] = done[todo[number]] = new
            if new.note:
                tqdm.write(f"note: {new.note}", sys.stderr)
    if not any(done):
        raise BadImages(left_out.faults)
    saved = tuple(item for item, one in zip(images, done, strict=True) if one)
    inputs = {**inputs, "images": saved, **left_out.as_input()}
    _finish(out, settings, inputs, [one for one in done if one], resolve_name(task).result)
    return len(saved)


def _process(
    item: Item, job: Job, task: str, settings: TaskSettings, extra: Mapping[str, Any]
) -> tuple[Done, dict[str, bytes]]:
    def work() -> tuple[Done, dict[str, bytes]]:
        watcher = Watcher(cancel=job.watcher.cancel)
        result = Runner(resolve_name(task)).run({"images": (item,), **extra}, settings, watcher)
        with TemporaryDirectory() as scratch:
            result.write(Path(scratch))
            files = {name: Path(scratch, name).read_bytes() for name in files_in(Path(scratch))}
        views = {  # a figure sums up all images, so one image's would mislead
            stage: [view for view in own if not isinstance(view, Figure)]
            for stage, own in result.views.items()
        }
        layers = layer_records(views, result.layer_files)
        arrays = list(layer_arrays(views, result.layer_files, 1))
        dtype, note = result.picture(0).dtype.str, result.notes[0]
        checksums = {name: checksum(data) for name, data in files.items()}
        return Done(checksums, result.tables(), layers, arrays, dtype, note), files

    try:
        return job.call(work)
    except Cancelled:
        raise
    except InputError as error:
        return Done(fault=str(error)), {}
    except Exception as error:  # whatever one image provokes, the others are worth finishing
        return Done(fault=f"{item.name} failed with {error!r}."), {}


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
    out: Destination,
    settings: TaskSettings,
    inputs: Mapping[str, Any],
    done: list[Done],
    result: Any,
) -> None:
    images: Collection = inputs["images"]
    tables = {name: joined([one.tables[name] for one in done]) for name in done[0].tables}
    layers = [dict(layer) for layer in done[0].layers]
    for layer, alike in zip(layers, zip(*(one.layers for one in done), strict=True), strict=True):
        if layer["files"] and layer["visible"]:
            is_mixed = len({one.dtype for one in done}) > 1
            layer["is_composite"] = is_mixed or any(each["is_composite"] for each in alike)
            layer["style"] = {"rgb": is_mixed or any(each["style"]["rgb"] for each in alike)}
    arrays = (
        ((name, index, part), array)
        for index, one in enumerate(done)
        for (name, _, part), array in one.arrays
    )
    published = {name: (out.folder / name, at) for one in done for name, at in one.files.items()}
    names = [item.name for item in images]
    with staging(out.folder, overwrite=out.overwrite, inputs=out.inputs) as scratch:
        write_record(scratch, out.folder, inputs, layers, arrays)
        write_summary(scratch, settings, inputs, names, result.layer_files, tables, published)
