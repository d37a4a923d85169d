"""Frozen, validated settings, and their JSON file."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from ..common.errors import InputError
from .inputs import AXES, IMAGES, LEFT_OUT, Input

FORMAT_VERSION = 1


def setting(default: Any, description: str, *, advanced: bool = False, **limits: Any) -> Any:
    """Declare a setting once, for the widget, the command line and the saved file.

    `limits` are pydantic's `ge` and `le`. The widget folds `advanced` settings away.
    """
    return Field(
        default, description=description, json_schema_extra={"advanced": advanced}, **limits
    )


def redefault(settings: type[BaseModel], name: str, default: Any) -> Any:
    """A setting as another class declares it, but with a default of its own."""
    info = settings.model_fields[name]
    extra = info.json_schema_extra
    return Field(default, description=info.description, json_schema_extra=extra, **limits_of(info))


def limits_of(info: FieldInfo) -> dict[str, Any]:
    """The `ge` and `le` that a setting was declared with."""
    ends = ((rule, end) for rule in info.metadata for end in ("ge", "le"))
    return {end: getattr(rule, end) for rule, end in ends if hasattr(rule, end)}


class Settings(BaseModel):
    """The settings of one stage."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TaskSettings(Settings):
    """The settings of a task: a seed, and one field for each stage, under the stage's name.

    The class also names the task and declares its inputs: all that a user can give it.
    """

    task: ClassVar[str]
    inputs: ClassVar[tuple[Input, ...]] = (IMAGES,)  # each may depend on those before it
    shortcuts: ClassVar[Mapping[str, str]] = {}  # short options, and the settings they stand for
    seed: int = setting(0, "The same seed gives the same result.", ge=0, le=2**32 - 1)

    @classmethod
    def all_inputs(cls) -> tuple[Input, ...]:
        return AXES, LEFT_OUT, *cls.inputs

    @classmethod
    def coerce(cls, given: "SettingsLike", **overrides: Any) -> Self:
        """Build from an instance, a nested dict, a settings file or a saved run.

        Overrides replace single values, such as `seed=3` or `masks={"threshold": 0.4}`.
        Those that are None are left out.
        """
        if isinstance(given, str | PathLike):
            given = cls._read(Path(given).expanduser())
        if not isinstance(given, cls | Mapping | None):
            raise InputError(f"settings must be a {cls.__name__}, a dict or a file, not {given!r}.")
        try:
            base = cls.model_validate(given or {})
            return cls.model_validate(_overlay(base.model_dump(), overrides))
        except ValidationError as error:
            raise InputError(_explain(error)) from None

    def to_json(self, **extra: Any) -> str:
        """The text of a settings file."""
        header = {"format": FORMAT_VERSION, "task": self.task}
        content = {**header, "settings": self.model_dump(mode="json"), **extra}
        return json.dumps(content, indent=2) + "\n"

    @classmethod
    def _read(cls, path: Path) -> Mapping[str, Any]:
        content = read_settings(path)
        if content["task"] != cls.task:
            raise InputError(f"{path} holds settings for {content['task']}, not for {cls.task}.")
        return content["settings"]


SettingsLike = TaskSettings | Mapping[str, Any] | str | PathLike[str] | None


def read_settings(path: Path) -> dict[str, Any]:
    """All that a settings file holds, or that of a saved run."""
    if path.is_dir():
        path /= "settings.json"
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}") from None
    if not isinstance(content, dict) or not {"format", "task", "settings"} <= content.keys():
        raise InputError(f'{path} is no settings file: it needs "format", "task", "settings".')
    if content["format"] != FORMAT_VERSION:
        raise InputError(
            f"{path} has format {content['format']!r}; this version of napari-composition "
            f"reads format {FORMAT_VERSION}."
        )
    return content


def _overlay(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in changes.items():
        if isinstance(value, Mapping):
            base[key] = _overlay(base[key], value)
        elif value is not None:
            base[key] = value
    return base


def _explain(error: ValidationError) -> str:
    def sentence(fault: Any) -> str:
        name = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            return f"There is no setting {name}."
        return f"Setting {name} is {fault['input']!r}: {fault['msg'].lower()}."

    return " ".join(map(sentence, error.errors()))
