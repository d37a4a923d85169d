"""The files of a saved run that sum up all images."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from numpy.typing import NDArray

from ..common.checksums import checksum
from ..formats.files import read_pixels
from ..formats.intake import Collection
from ..formats.tables import Columns, write_table
from ..pipeline.settings import TaskSettings
from .replacing import SETTINGS, files_in, settings_checksum
from .saving import file_stems
from .stacks import write_stacks


def by_stem(files: Iterable[str], kind: str) -> dict[str, str]:
    """The files in the folders named `kind`, which hold one for each image."""
    paths = (PurePosixPath(name) for name in sorted(files))
    return {p.stem: str(p) for p in paths if p.parent.name == kind and p.parts[0] != "stacks"}


def write_summary(
    scratch: Path,
    settings: TaskSettings,
    inputs: Mapping[str, Any],
    names: Sequence[str],
    layer_files: Mapping[str, str],
    tables: Mapping[str, Columns],
    published: Mapping[str, tuple[Path, str]] | None = None,
) -> None:
    """The last files of a run. The others are in `scratch`, or else `published`, with checksums."""
    for name, columns in tables.items():
        write_table(scratch / name, columns)
    if left_out := inputs.get("left_out"):
        files, problems = zip(*left_out, strict=True)
        write_table(scratch / "left_out.csv", {"image": files, "problem": problems})
    published = published or {}
    paths = {name: scratch / name for name in files_in(scratch)}
    paths |= {name: path for name, (path, _) in published.items()}
    _write_stacks(scratch / "stacks", inputs["images"], paths, set(layer_files.values()))

    checksums = {name: checksum(scratch / name) for name in files_in(scratch)}
    checksums |= {name: written for name, (_, written) in published.items()}
    listed = sorted(checksums)
    # Without a checksum, a later save will not delete what the user painted.
    painted = {"hints", "masks"} if inputs.get("is_painted") else {"hints"}
    checksums = {name: checksums[name] for name in listed if Path(name).parent.name not in painted}
    checksums[SETTINGS] = settings_checksum(settings.model_dump(mode="json"))
    text = settings.to_json(images=list(names), files=listed, checksums=checksums)
    (scratch / SETTINGS).write_text(text)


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
