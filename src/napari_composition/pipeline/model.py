"""What a finished run has learnt, as an input with which new images are composed."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..formats.archives import read_archive, write_archive
from .inputs import Input, Recorded, Recorder
from .settings import TaskSettings
from .values import Values

FILE = "model.npz"


@dataclass(frozen=True)
class Model:
    """Plain arrays, which only their task can read. Models are equal when their arrays are."""

    key: str
    task: str
    settings: Mapping[str, Any] = field(compare=False, repr=False)  # that it was learnt under
    arrays: Mapping[str, NDArray] = field(compare=False, repr=False)

    @classmethod
    def of(cls, task: str, settings: Mapping[str, Any], arrays: Mapping[str, NDArray]) -> Self:
        digest = sha256()
        for name in sorted(arrays):
            digest.update(ascii((name, np.shape(arrays[name]))).encode())
            digest.update(np.asarray(arrays[name]).tobytes())
        return cls(digest.hexdigest(), task, settings, arrays)

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / FILE).is_file():
            raise InputError(
                f"{folder} has no {FILE}, so it cannot be applied. If it is a saved run, open it "
                "where its images are and export it again."
            )
        note, arrays = read_archive(folder / FILE)
        model = cls.of(note.get("task", ""), note.get("settings", {}), arrays)
        if model.key != note.get("key"):
            raise InputError(
                f"{folder / FILE} is damaged: its arrays are not those that were saved."
            )
        return model

    def write(self, folder: Path) -> None:
        note = {"task": self.task, "settings": self.settings, "key": self.key}
        write_archive(folder / FILE, note, self.arrays)

    def check(self, settings: TaskSettings, fixed: tuple[str, ...]) -> None:
        """`fixed` names the groups or single settings that the arrays depend on."""
        if self.task != settings.task:
            raise InputError(f"A run of {self.task} cannot be applied as {settings.task}.")
        now, then = settings.model_dump(), type(settings).coerce(self.settings).model_dump()
        for group, _, only in (name.partition(".") for name in fixed):
            for name in [only] if only else now[group]:
                if now[group][name] != then[group][name]:
                    raise InputError(
                        f"The applied run was made with {group}.{name} = {then[group][name]!r}, "
                        "which cannot change while it is applied."
                    )


@dataclass(frozen=True, eq=False)
class AppliedRun(Input[Model | None]):
    def coerce(self, given: Any, known: Values) -> Model | None:
        if isinstance(given, str | PathLike):
            path = Path(given).expanduser()
            return Model.read(path.parent if path.is_file() else path)
        return given

    def declare(self, parser: ArgumentParser) -> None:
        parser.add_argument(f"--{self.keyword}", type=Path, metavar="RUN", help=self.help)

    def files_read(self, options: Namespace) -> Iterator[Path]:
        return (path / FILE for path in super().files_read(options))

    def record(self, value: Model | None, run: Recorder) -> None:
        if value is not None:  # every run saves its model, and this one's is the given one
            run.entries[self.name] = True

    def restore(self, run: Recorded, known: Values) -> Model | None:
        return Model.read(run.folder) if run.entries.get(self.name) else None


MODEL = AppliedRun(
    "model", "Compose the images from this saved run, with its settings and all it was taught.",
    "apply",
)  # fmt: skip
