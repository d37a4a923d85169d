"""Completes a saved run: its tables, record, stacks and settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from numpy.typing import NDArray

from ..common.checksums import checksum
from ..formats.files import read_pixels
from ..formats.names import file_stems
from ..formats.tables import Columns, write_table
from ..formats.zarr_labels import SUFFIX
from ..images.item import Collection
from ..pipeline.corrections import CORRECTIONS
from ..pipeline.inputs import IMAGES, LEFT_OUT
from ..pipeline.outputs import ImageFiles
from ..pipeline.settings import TaskSettings
from ..pipeline.task import Task
from ..pipeline.values import Values
from .record import ARRAYS, RECORD, Entry, write_record
from .replacing import SETTINGS, files_in, settings_checksum
from .stacks import write_stacks


def by_stem(files: Iterable[str], kind: str) -> dict[str, str]:
    """The files in the folders named `kind`, which hold one for each image."""
    paths = (PurePosixPath(name) for name in sorted(files))
    return {p.stem: str(p) for p in paths if p.parent.name == kind and p.parts[0] != "stacks"}


def stores_by_stem(files: Iterable[str], kind: str) -> dict[str, str]:
    """As `by_stem`, for the Zarr folders that large images have in place of a file."""
    paths = (PurePosixPath(name) for name in files if name.endswith(f"{SUFFIX}/.zgroup"))
    return by_stem((str(path.parent) for path in paths), kind)


@dataclass(frozen=True)
class Contents:
    """What a run holds besides the files of its outputs."""

    names: Sequence[str]
    tables: Mapping[str, Columns]
    layers: list[dict[str, Any]]
    arrays: Iterable[Entry]
    published: Mapping[str, str] = field(default_factory=dict)  # in place already, with checksums


def finish_run(
    scratch: Path,
    folder: Path,
    task: Task,
    settings: TaskSettings,
    inputs: Values,
    contents: Contents,
    *,
    copy_arrays: bool = True,
) -> None:
    """Write the last files into `scratch`, from where they will move to `folder`."""
    outputs = files_in(scratch)
    given = {each: inputs[each] for each in task.inputs}
    write_record(scratch, folder, given, contents.layers, contents.arrays, copy_arrays=copy_arrays)
    # A later save must not delete what the user painted.
    painted = files_in(scratch) - outputs - {RECORD, ARRAYS}
    stems = zip(file_stems(inputs[IMAGES]), inputs.get(CORRECTIONS) or (), strict=False)
    corrected = {stem for stem, correction in stems if correction}
    for output in task.outputs:
        if isinstance(output, ImageFiles) and output.role:
            own = by_stem(outputs, output.name)
            painted |= {own[stem] for stem in corrected & own.keys()}

    for name, columns in contents.tables.items():
        write_table(scratch / name, columns)
    if left_out := inputs[LEFT_OUT]:
        files, problems = zip(*left_out, strict=True)
        write_table(scratch / "left_out.csv", {"image": files, "problem": problems})
    paths = {name: scratch / name for name in outputs}
    paths |= {name: folder / name for name in contents.published}
    for output in task.outputs:
        if isinstance(output, ImageFiles) and output.layer:
            _write_stacks(scratch / "stacks", inputs[IMAGES], paths, output)

    checksums = {name: checksum(scratch / name) for name in files_in(scratch)}
    checksums = dict(sorted({**checksums, **contents.published}.items()))
    about = {"images": list(contents.names), "files": list(checksums), "painted": sorted(painted)}
    checksums[SETTINGS] = settings_checksum(settings.model_dump(mode="json"))
    text = settings.to_json(**about, checksums=checksums)
    (scratch / SETTINGS).write_text(text)


def _write_stacks(
    folder: Path, images: Collection, written: Mapping[str, Path], output: ImageFiles
) -> None:
    files = by_stem(written, output.name)
    named = [(i, stem) for i, stem in zip(images, file_stems(images), strict=True) if stem in files]
    read = partial(_read_at, [written[files[stem]] for _, stem in named])
    items = tuple(item for item, _ in named)
    write_stacks(
        folder / output.name,
        items,
        read,
        is_labels=output.is_labels,
        is_restored=output.is_photograph,
    )


def _read_at(paths: Sequence[Path], index: int) -> NDArray:
    return read_pixels(paths[index])
