"""The engine's dataclasses as named arrays, which a saved run can hold without pickling."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LAYOUT = "layout"


def packed(value: Any) -> dict[str, NDArray]:
    """Takes arrays, numbers and text, in any nest of dataclasses, dicts, lists and tuples."""
    arrays: dict[str, NDArray] = {}

    def layout(part: Any) -> Any:
        if isinstance(part, np.ndarray | np.generic):
            arrays[name := str(len(arrays))] = np.asarray(part)
            return ["array", name]
        if is_dataclass(part):
            home = type(part).__module__.removeprefix(__package__)
            own = {at.name: layout(getattr(part, at.name)) for at in fields(part) if at.init}
            return ["record", [home, type(part).__name__, own]]
        if isinstance(part, dict):
            return ["dict", [layout(pair) for pair in part.items()]]
        if isinstance(part, list | tuple):
            return ["list" if isinstance(part, list) else "tuple", [*map(layout, part)]]
        return ["plain", part]

    text = json.dumps(layout(value))
    return arrays | {_LAYOUT: np.frombuffer(text.encode(), np.uint8)}


def unpacked(arrays: Mapping[str, NDArray]) -> Any:
    """Undoes `packed`. It builds no class but this task's dataclasses."""

    def built(layout: list) -> Any:
        kind, content = layout
        if kind == "array":
            return arrays[content][()]
        if kind == "record":
            home, name, own = content
            record: Any = getattr(import_module(f".{home.lstrip('.')}", __package__), name)
            if not (is_dataclass(record) and record.__module__.startswith(__package__)):
                raise TypeError(f"{name} is no record")
            return record(**{field: built(part) for field, part in own.items()})  # type: ignore[operator]
        if kind == "plain":
            return content
        return {"dict": dict, "list": list, "tuple": tuple}[kind](map(built, content))

    return built(json.loads(arrays[_LAYOUT].tobytes()))
