"""Sequences whose entries exist only while they are needed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar, overload

from numpy.typing import NDArray

Value = TypeVar("Value")


class Lazy(Sequence[Value]):
    """`[make(0), ..., make(count - 1)]`, with each entry made when it is asked for."""

    def __init__(self, make: Callable[[int], Value], count: int) -> None:
        self._make, self._indices = make, range(count)

    @overload
    def __getitem__(self, index: int) -> Value: ...
    @overload
    def __getitem__(self, index: slice) -> list[Value]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self._make(at) for at in self._indices[index]]
        return self._make(self._indices[index])

    def __iter__(self) -> Iterator[Value]:
        return map(self._make, self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class Only(Lazy[Value]):
    """Some entries of a sequence, under their old indices. No others travel to a worker."""

    def __init__(self, whole: Sequence[Value], indices: Iterable[int]) -> None:
        self._whole, self._wanted = whole, set(map(int, indices))
        self._indices = range(len(whole))

    def _make(self, index: int) -> Value:
        if index not in self._wanted:
            raise KeyError(index)
        return self._whole[index]

    def __reduce__(self) -> tuple:
        entries = {index: self._whole[index] for index in self._wanted}
        return Lazy, (entries.__getitem__, len(self))


def chained(first: Sequence[Value], second: Sequence[Value]) -> Lazy[Value]:
    count = len(first)
    return Lazy(lambda at: first[at] if at < count else second[at - count], count + len(second))


def picked(whole: Sequence[Value], indices: Sequence[int] | NDArray) -> Lazy[Value]:
    return Lazy(lambda number: whole[indices[number]], len(indices))
