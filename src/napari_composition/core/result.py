"""What every task returns."""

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
        """Write the results and `settings.json`. No file is replaced unless `overwrite` is set."""
        folder = Path(folder).expanduser()
        with staging(folder, overwrite=overwrite) as scratch:
            self.write(scratch)
            (scratch / "settings.json").write_text(self.settings.to_json(images=self.names))
        return folder

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write this task's own files into an empty folder."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.images)} image(s)>"
