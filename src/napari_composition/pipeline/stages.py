"""One step of a task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .values import Key, Value, Values
from .views import View


@dataclass(frozen=True, eq=False)
class Stage(Key[Value]):
    """A pure function, `run(job, its own settings, *the values that it needs)`.

    `name` is also its field in the task's settings. `needs` are inputs and earlier stages, or
    `SettingsOf` another stage. `show` gives its layers from all values so far. `cost` sizes its
    part of the progress bar. A stage that is not `seeded` survives a change of seed. If its
    value `is_key`, a small and hashable one, later stages run again only when that value changes.
    """

    title: str
    run: Callable[..., Value]
    needs: tuple[Key, ...]
    show: Callable[[Values], Sequence[View]]
    cost: float = 1.0
    seeded: bool = True
    is_key: bool = False


class SettingsOf(Key[Value]):
    """The settings under this name, for a stage that needs more than its own."""

    def __init__(self, group: str) -> None:
        super().__init__(f"{group} settings")
