"""What every task returns."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from .intake import Collection
from .saving import staging
from .settings import TaskSettings
from .views import View


@dataclass(repr=False, eq=False)
class Result(ABC):
    """A finished run: its settings, and each stage's value and views under the stage's name."""

    settings: TaskSettings
    values: Mapping[str, Any]
    views: Mapping[str, Sequence[View]]

    @property
    def images(self) -> Collection:
        return self.values["images"]

    @property
    def names(self) -> list[str]:
        """The name of each image, in the order of the results."""
        return [item.name for item in self.images]

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the results and `settings.json`. No file is replaced unless `overwrite` is set.

        That replaces an earlier run as a whole, so that none of its files passes for a new one.
        """
        folder = Path(folder).expanduser()
        earlier = _files_of_run(folder) if overwrite else set()
        with staging(folder, overwrite=overwrite) as scratch:
            self.write(scratch)
            written = _files_in(scratch)
            text = self.settings.to_json(images=self.names, files=sorted(written))
            (scratch / "settings.json").write_text(text)
        for name in earlier - written:
            (folder / name).unlink(missing_ok=True)
        return folder

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write this task's own files into an empty folder."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.images)} image(s)>"


def _files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _files_of_run(folder: Path) -> set[str]:
    """What a run that was saved here wrote. Names that lead out of the folder match nothing."""
    try:
        listed = set(json.loads((folder / "settings.json").read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return set()
    return listed & _files_in(folder) - {"settings.json"}
