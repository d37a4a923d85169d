"""What a form or a command line needs to know about each setting."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from .settings import Settings, TaskSettings, limits_of


@dataclass(frozen=True)
class Field:
    name: str
    kind: Any
    default: Any
    help: str
    advanced: bool
    low: float | None
    high: float | None

    @property
    def choices(self) -> tuple[Any, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    def parse(self, text: str) -> Any:
        """Typed text as a value. What makes no sense is left for the settings to refuse."""
        if self.kind is not str and text not in self.choices:
            with suppress(ValueError):
                return json.loads(text)
        return text


def fields(settings: type[Settings]) -> list[Field]:
    """The class's own values, without the settings of its stages."""
    found = []
    for name, info in settings.model_fields.items():
        if isinstance(info.default, Settings):
            continue
        low, high = map(limits_of(info).get, ("ge", "le"))
        extra = info.json_schema_extra
        advanced = isinstance(extra, dict) and bool(extra["advanced"])
        found.append(
            Field(name, info.annotation, info.default, info.description or "", advanced, low, high)
        )
    return found


def stage_fields(settings: type[TaskSettings]) -> dict[str, list[Field]]:
    """The fields of each stage, under the stage's name."""
    return {
        name: fields(type(info.default))
        for name, info in settings.model_fields.items()
        if isinstance(info.default, Settings)
    }
