"""A task's fitted numbers, which lie in `weights.json` beside its code."""

from importlib.resources import files
from typing import TypeVar

from pydantic import TypeAdapter

Weights = TypeVar("Weights")


def read_weights(kind: type[Weights], package: str | None, name: str = "weights.json") -> Weights:
    """As a dataclass, or a dict of them. `benchmarks/fit.py` writes the file."""
    return TypeAdapter(kind).validate_json((files(package or "") / name).read_bytes())
