"""The declaration from which a task's call, command, widget and saved files all come."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from .inputs import Images, Input
from .outputs import ImageFiles, Output, PictureFile
from .settings import TaskSettings
from .stages import Stage
from .values import Key, Values

Outcome = TypeVar("Outcome")


@dataclass(frozen=True, eq=False)
class Task(Generic[Outcome]):
    """Its inputs are declared with its settings, which `--help` can import without the stages."""

    title: str
    settings: type[TaskSettings]
    stages: tuple[Stage, ...]
    result: Callable[..., Outcome]  # its subclass of `Result`
    outputs: tuple[Output, ...] = ()
    # Given the inputs and settings, refuses an impossible request before any work is done.
    check: Callable[[Values, Any], None] | None = None
    # For a task with the input `MODEL`: given its result, the arrays that new images need.
    learn: Callable[[Any], Mapping[str, NDArray]] | None = None
    learnt_under: tuple[str, ...] = ()  # the settings, or their groups, that those depend on
    is_per_image: bool = False  # no image's result depends on another, so a command saves each
    # Given the inputs and settings, whether some do depend on others this time.
    joins_images: Callable[[Values, Any], bool] = lambda *_: False
    sample: str = ""  # the key of the sample that `demo` runs on
    sample_inputs: Callable[[], Mapping[Key, Any]] = field(default=dict)

    @property
    def name(self) -> str:
        return self.settings.task

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.settings.all_inputs()

    @property
    def takes_volumes(self) -> bool:
        return any(isinstance(each, Images) and each.takes_volumes for each in self.inputs)

    @property
    def layer_files(self) -> dict[str, str]:
        """For each layer that is exported, its folder or file."""
        pictures = (each for each in self.outputs if isinstance(each, ImageFiles | PictureFile))
        return {each.layer: each.name for each in pictures if each.layer}

    def prepare(self, given: Mapping[Key, Any]) -> Values:
        """All inputs, checked, from what the user gave for some of them."""
        values = Values()
        for each in self.inputs:
            values |= {each: each.coerce(given.get(each), values)}
        return values
