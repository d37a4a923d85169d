"""How the engine lets its caller share the work on one image between threads."""

from collections.abc import Callable, Sequence
from typing import Any

# Like `map`. The parts never depend on the number of threads, and so neither does the result.
Map = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


def in_turn(work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    return [work(part) for part in parts]
