"""The files of a saved run: which ones belong to it, and those that sum up all images."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from numpy.typing import NDArray

from .files import read_pixels
from .intake import Collection
from .overlays import write_stacks
from .saving import SETTINGS, file_stems
from .settings import TaskSettings
from .tables import Columns, write_table


def files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def files_of_run(folder: Path) -> set[str]:
    """What a run that was saved here wrote. Names that lead out of the folder match nothing."""
    try:
        listed = set(json.loads((folder / SETTINGS).read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return set()
    return listed & files_in(folder) - {SETTINGS}


def by_stem(files: Iterable[str], kind: str) -> dict[str, str]:
    """The files in the folders named `kind`, which hold one for each image."""
    paths = (PurePosixPath(name) for name in sorted(files))
    return {p.stem: str(p) for p in paths if p.parent.name == kind and p.parts[0] != "stacks"}


def write_summary(
    scratch: Path,
    written: Mapping[str, Path],
    settings: TaskSettings,
    inputs: Mapping[str, Any],
    names: Sequence[str],
    layer_files: Mapping[str, str],
    tables: Mapping[str, Columns],
) -> None:
    """The last files of a run. `written` says where each of the others is at present."""
    for name, columns in tables.items():
        write_table(scratch / name, columns)
    if left_out := inputs.get("left_out"):
        files, problems = zip(*left_out, strict=True)
        write_table(scratch / "left_out.csv", {"image": files, "problem": problems})
    _write_stacks(scratch / "stacks", inputs["images"], written, set(layer_files.values()))
    listed = sorted(files_in(scratch) | written.keys())
    (scratch / SETTINGS).write_text(settings.to_json(images=list(names), files=listed))


def _write_stacks(
    folder: Path, images: Collection, written: Mapping[str, Path], kinds: set[str]
) -> None:
    named = list(zip(images, file_stems(images), strict=True))
    for kind in kinds:
        files = by_stem(written, kind)
        items = tuple(item for item, stem in named if stem in files)
        paths = [written[files[stem]] for _, stem in named if stem in files]
        write_stacks(folder / kind, items, partial(_read_at, paths), is_labels=kind == "instances")


def _read_at(paths: Sequence[Path], index: int) -> NDArray:
    return read_pixels(paths[index])
