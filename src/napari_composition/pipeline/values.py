"""The values of a run, each under the input or stage that gives it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Key(Generic[Value]):
    """An input or a stage. Keys of one name are equal, so a task may vary a shared stage."""

    name: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Key) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)


class Values:
    """`values[MASKS]` has the type that the stage `MASKS` declares."""

    def __init__(self, entries: Mapping[Any, Any] | None = None) -> None:
        self.by_name: dict[str, Any] = {key.name: value for key, value in (entries or {}).items()}

    def __getitem__(self, key: Key[Value]) -> Value:
        return self.by_name[key.name]

    def get(self, key: Key[Value]) -> Value | None:
        return self.by_name.get(key.name)

    def __or__(self, changes: Mapping[Any, Any]) -> "Values":
        changed = Values()
        changed.by_name = self.by_name | Values(changes).by_name
        return changed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Values) and self.by_name == other.by_name
