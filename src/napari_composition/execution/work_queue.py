"""The pieces of one step, which the pool's threads take in order."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from threading import local
from time import perf_counter
from typing import Generic, TypeVar

Value = TypeVar("Value")
_TURN_SECONDS = 0.02


class _Running(local):
    piece: tuple[dict[int, float], int] | None = None  # where it notes how far it has come


_RUNNING = _Running()


def is_in_piece() -> bool:
    return _RUNNING.piece is not None


def advance_piece(share: float) -> None:
    if _RUNNING.piece:
        parts, index = _RUNNING.piece
        parts[index] += share


class WorkQueue(Generic[Value]):
    def __init__(self, work: Callable[[int], Value], indices: Sequence[int]) -> None:
        self._work, self.waiting = work, deque(indices)
        self._done: deque[tuple[int, Value]] = deque()
        self._parts: dict[int, float] = {}

    @property
    def begun(self) -> float:
        """How much of the unfinished pieces is done, in pieces."""
        return sum(min(part, 1) for part in self._parts.copy().values())

    def take_turn(self) -> None:
        """Do several pieces if they are quick: to report each makes threads queue for the GIL."""
        outer, end = _RUNNING.piece, perf_counter() + _TURN_SECONDS
        while perf_counter() < end:
            try:
                index = self.waiting.popleft()
            except IndexError:
                return
            _RUNNING.piece, self._parts[index] = (self._parts, index), 0.0
            try:
                self._done.append((index, self._work(index)))
            finally:
                _RUNNING.piece = outer

    def finish(self) -> None:
        while self.waiting:
            self.take_turn()

    def collect(self) -> Iterator[tuple[int, Value]]:
        while self._done:
            index, value = self._done.popleft()
            del self._parts[index]
            yield index, value
