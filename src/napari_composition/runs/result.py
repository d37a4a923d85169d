"""What every task returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from ..common.errors import InputError
from ..common.threads import one_blas_thread
from ..images.item import Collection
from ..pipeline.inputs import AXES, IMAGES
from ..pipeline.model import MODEL, Model
from ..pipeline.runner import Runner, run_once
from ..pipeline.settings import TaskSettings
from ..pipeline.task import Task
from ..pipeline.values import Key, Values
from ..pipeline.views import View
from .record import layer_arrays, layer_records
from .replacing import input_files, written_by_run
from .saving import staging
from .summary import Contents, finish_run
from .writing import write_outputs


@dataclass(repr=False, eq=False)
class Result:
    """A finished run: its settings, the values of its inputs and stages, and each stage's views."""

    task: Task
    settings: TaskSettings
    values: Values
    views: Mapping[str, Sequence[View]]
    # Files besides the inputs' own that saving must not replace, such as a command's settings.
    protected: tuple[Path, ...] = field(default=(), kw_only=True)
    noun: ClassVar[str] = "image"  # what `names` names

    @property
    def images(self) -> Collection:
        return self.values[IMAGES]

    @property
    def names(self) -> list[str]:
        """The name of each image, in the order of the results."""
        return [item.name for item in self.images]

    @property
    def notes(self) -> list[str]:
        """For each image, why it was changed less than one might expect, or an empty string."""
        return [""] * len(self.images)

    @property
    def summary(self) -> str:
        """The outcome in a sentence, for tasks that have one."""
        return ""

    @property
    def inputs(self) -> Values:
        return Values({each: self.values[each] for each in self.task.inputs})

    def rerun(self, **options: Any) -> Self:
        """Run again what has changed since, such as what accepted images teach the others.

        It takes `progress=` and `executor=`.
        """
        runner = Runner.after(self.task, self.values, self.settings)
        return run_once(self.task, self.inputs, self.settings, runner=runner, **options)

    def model(self) -> Model:
        """All that `apply` needs of this run."""
        if self.task.learn is None:
            raise InputError(f"{self.task.title} learns nothing that new images could use.")
        settings = self.settings.model_dump(mode="json")
        if applied := self.values[MODEL]:
            return replace(applied, settings=settings)
        with one_blas_thread():
            return Model.of(self.task.name, settings, self.task.learn(self))

    def apply(self, images: Any, *, axes: str | None = None, **options: Any) -> Any:
        """Compose new images from this run, with all that its hints and corrections taught.

        It gives a result of the same kind, in which no image depends on the other new ones.

        Parameters
        ----------
        images
            As the task's own call takes them.
        axes
            Those of each array or TIFF, where the guess would be wrong.
        **options
            `settings`, `progress` and `executor`, and the task's other inputs, such as `spacing`.
        """
        given: dict[Key, Any] = {AXES: axes, IMAGES: images, MODEL: self.model()}
        given |= {at: options.pop(at.keyword) for at in self.task.inputs if at.keyword in options}
        inputs = self.task.prepare(given)
        settings = self.task.settings.coerce(options.pop("settings", self.settings))
        return run_once(self.task, inputs, settings, **options)

    def save(
        self, folder: str | PathLike[str], *, overwrite: bool = False, copy_arrays: bool = True
    ) -> Path:
        """Write the results, and what `load` needs to open them again.

        No file is replaced unless `overwrite` is set. That removes an earlier run as a whole, but
        deletes no file that the user has made, changed or painted. Images that are arrays in memory
        have no other home, so they are saved too, unless `copy_arrays` is off.
        """
        folder = Path(folder).expanduser()
        earlier, inputs = written_by_run(folder), input_files([self.inputs.by_name, self.protected])
        with staging(folder, overwrite=overwrite, earlier=earlier, inputs=inputs) as scratch:
            self._write_run(scratch, folder, copy_arrays=copy_arrays)
        return folder

    def _write_run(self, scratch: Path, folder: Path, *, copy_arrays: bool) -> None:
        exported = self.task.layer_files
        tables = write_outputs(self, self.task.outputs, self.images, scratch)
        arrays = layer_arrays(self.views, exported, len(self.images))
        contents = Contents(self.names, tables, layer_records(self.views, exported), arrays)
        if self.task.learn:
            self.model().write(scratch)
        finish_run(
            scratch, folder, self.task, self.settings, self.inputs, contents,
            copy_arrays=copy_arrays,
        )  # fmt: skip

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.names)} {self.noun}(s)>"
