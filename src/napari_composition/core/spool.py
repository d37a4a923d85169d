"""A list that moves to a temporary file once it is large, so that long videos fit in memory."""

import pickle
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile, gettempdir
from threading import Lock
from typing import Generic, Self, TypeVar

from .errors import InputError
from .job import Job

Value = TypeVar("Value")
_BYTES_IN_MEMORY = 48 * 2**20


class Spool(Generic[Value]):
    """Any thread may store or fetch an entry. What is fetched is a copy."""

    def __init__(self, count: int) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._spans = [(0, 0)] * count
        self._lock = Lock()

    @classmethod
    def of(cls, job: Job, work: Callable[[int], Value], count: int, *, share: float = 1.0) -> Self:
        """Like `job.map`."""
        spool = cls(count)
        job.map(lambda index: spool.store(index, work(index)), count, share=share)
        return spool

    def store(self, index: int, value: Value) -> None:
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        with self._lock, _needing_room():
            self._spans[index] = self._file.seek(0, 2), self._file.write(data)

    def __getitem__(self, index: int) -> Value:
        with self._lock:
            start, size = self._spans[index]
            self._file.seek(start)
            data = self._file.read(size)
        return pickle.loads(data)

    def __len__(self) -> int:
        return len(self._spans)


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot keep working data in {gettempdir()}: {error.strerror}. "
            "Free some space there, or set TMPDIR to another folder."
        ) from None
