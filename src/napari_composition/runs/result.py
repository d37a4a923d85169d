"""What every task returns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

from ..formats.intake import Collection
from ..formats.tables import Columns
from ..pipeline.settings import TaskSettings
from ..pipeline.views import View
from .record import layer_arrays, layer_records, write_record
from .replacing import input_files, written_by_run
from .saving import staging
from .summary import write_summary


@dataclass(repr=False, eq=False)
class Result(ABC):
    """A finished run: its settings, and each stage's value and views under the stage's name."""

    settings: TaskSettings
    values: Mapping[str, Any]
    views: Mapping[str, Sequence[View]]
    # For the layers that `write` exports: the folder with a file an image, or the one file.
    layer_files: ClassVar[Mapping[str, str]] = {}
    noun: ClassVar[str] = "image"  # what `names` names

    @property
    def images(self) -> Collection:
        return self.values["images"]

    @property
    def names(self) -> list[str]:
        """The name of each image, in the order of the results."""
        return [item.name for item in self.images]

    @property
    def notes(self) -> list[str]:
        """For each image, why it was changed less than one might expect, or an empty string."""
        return [""] * len(self.images)

    @property
    def inputs(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if name not in self.views}

    def save(
        self, folder: str | PathLike[str], *, overwrite: bool = False, copy_arrays: bool = True
    ) -> Path:
        """Write the results, and what `load` needs to open them again.

        No file is replaced unless `overwrite` is set. That removes an earlier run as a whole, but
        deletes no file that the user has made, changed or painted. Images that are arrays in memory
        have no other home, so they are saved too, unless `copy_arrays` is off.
        """
        folder = Path(folder).expanduser()
        earlier, inputs = written_by_run(folder), input_files(self.inputs)
        with staging(folder, overwrite=overwrite, earlier=earlier, inputs=inputs) as scratch:
            self._write_run(scratch, folder, copy_arrays=copy_arrays)
        return folder

    def _write_run(self, scratch: Path, folder: Path, *, copy_arrays: bool) -> None:
        exported = self.layer_files
        self.write(scratch)
        layers = layer_records(self.views, exported)
        arrays = layer_arrays(self.views, exported, len(self.images))
        write_record(scratch, folder, self.inputs, layers, arrays, copy_arrays=copy_arrays)
        write_summary(scratch, self.settings, self.inputs, self.names, exported, self.tables())

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write this task's own files into an empty folder."""

    def tables(self) -> dict[str, Columns]:
        """Tables to save, by file name, whose rows a batch may gather image by image."""
        return {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.names)} {self.noun}(s)>"
