"""What becomes of a folder's files when a run is saved into it.

A file is deleted only if its checksum shows that an earlier run wrote it and nobody changed it.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from ..common.checksums import checksum
from ..common.errors import InputError
from ..images.item import Item

SETTINGS, KEPT = "settings.json", "kept"
# Each file of a run with its checksum as written, or None if it may hold the user's own work.
Written = Mapping[str, str | None]


@dataclass(frozen=True)
class Replacement:
    """Names are relative to the folder."""

    replaced: list[str] = field(default_factory=list)  # by a new file of the same name
    deleted: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)  # with the name that each moves to

    @classmethod
    def plan(cls, folder: Path, new: Path, earlier: Written) -> "Replacement":
        """For moving the files of `new` into `folder`, where `earlier` were written."""
        plan, arriving = cls(), files_in(new)
        for name in sorted(arriving | earlier.keys()):
            if not (folder / name).is_file():
                continue
            present = checksum(folder / name)
            if name in arriving and present in (earlier.get(name), checksum(new / name)):
                plan.replaced.append(name)
            elif present == earlier.get(name):
                plan.deleted.append(name)
            elif name in arriving or earlier[name] is None:
                plan.kept[name] = _free_name(folder, Path(KEPT, name))
        return plan

    @property
    def names(self) -> list[str]:
        return [*self.replaced, *self.deleted, *self.kept]


def files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def files_of_run(folder: Path) -> set[str]:
    """What a run that was saved here wrote, besides its settings file."""
    return written_by_run(folder).keys() - {SETTINGS}


def written_by_run(folder: Path) -> dict[str, str | None]:
    """Those of its files that are still there. Names that lead out of the folder match nothing."""
    try:
        content = json.loads((folder / SETTINGS).read_bytes())
        stated = dict(content.get("checksums", {})) | dict.fromkeys(content.get("painted", ()))
        is_unchanged = stated.get(SETTINGS) == settings_checksum(content["settings"])
        written = {name: stated.get(name) for name in set(content["files"]) & files_in(folder)}
        return written | {SETTINGS: checksum(folder / SETTINGS) if is_unchanged else None}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def settings_checksum(settings: Mapping[str, Any]) -> str:
    """A file cannot hold its own checksum, so this covers the part that users edit."""
    return checksum(json.dumps(settings, sort_keys=True).encode())


def input_files(value: Any) -> Iterator[Path]:
    """The files that a run's inputs were read from."""
    if isinstance(value, Mapping | tuple | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from input_files(part)
    elif isinstance(value, Path):
        yield value
    elif isinstance(value, Item) and value.parts:
        yield from input_files(value.parts)
    elif path := getattr(value.origin if isinstance(value, Item) else value, "path", None):
        yield path


def refuse_own_inputs(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Raise if one of the named files is an input, under whatever spelling or link."""
    if not (present := [folder / name for name in names if (folder / name).is_file()]):
        return
    sources: dict[str, list[Path]] = {}
    for path in filter(Path.is_file, set(inputs)):
        sources.setdefault(str(path.resolve()).casefold(), []).append(path)
    for path in sorted(present):
        if any(map(path.samefile, sources.get(str(path.resolve()).casefold(), ()))):
            raise InputError(
                f"Saving would replace {path}, which is an input. Choose another folder."
            )


def _free_name(folder: Path, name: Path) -> str:
    names = (name if n == 1 else name.with_stem(f"{name.stem} ({n})") for n in count(1))
    return next(each for each in names if not (folder / each).exists()).as_posix()
