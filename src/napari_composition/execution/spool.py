"""A list that goes on in a temporary file once it is large, so that any input fits in memory."""

import pickle
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import IO, Any, ClassVar, Self, TypeVar

from ..common.errors import InputError
from ..common.lazy import Lazy
from .job import Job
from .memory import memory_limit

Value = TypeVar("Value")
BYTES_IN_MEMORY = 64 * 2**20
_SHARE_OF_MEMORY = 1 / 128  # where that is less: a run has many spools


class SpooledList(Lazy[Value]):
    """Any thread may store or fetch an entry. What is fetched must not be changed."""

    room: ClassVar[int] = 1  # times `BYTES_IN_MEMORY`

    def __init__(self, count: int) -> None:
        self._indices = range(count)
        self._kept: dict[int, Value] = {}
        self._spans: dict[int, tuple[int, int]] = {}
        self._room = self.room * min(BYTES_IN_MEMORY, _SHARE_OF_MEMORY * memory_limit())
        self._lock = Lock()

    @classmethod
    def of(cls, job: Job, work: Callable[[int], Value], count: int, *, share: float = 1.0) -> Self:
        """Like `job.map`."""
        spool = cls(count)
        job.map(lambda index: spool.store(index, work(index)), count, share=share)
        return spool

    @classmethod
    def spread(
        cls, job: Job, work: Callable[..., Value], *columns: Sequence, **options: Any
    ) -> Self:
        """Like `job.spread`."""
        spool = cls(len(columns[0]))
        for index, value in job.each(work, *columns, **options):
            spool.store(index, value)
        return spool

    def store(self, index: int, value: Value, size: int = 0) -> None:
        """Giving the `size` in bytes spares measuring it, which is slow for many small arrays."""
        if self._room > 0:
            self._kept[index] = value
            size = size or _size_of(value)
            with self._lock:
                self._room -= size
            return
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        with self._lock, _needing_room():
            self._spans[index] = self._file.seek(0, 2), self._file.write(data)
            self._file.flush()

    def _make(self, index: int) -> Value:
        if index in self._kept:
            return self._kept[index]
        start, size = self._spans[index]
        with self._lock:
            self._file.seek(start)
            data = self._file.read(size)
        return pickle.loads(data)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


def _size_of(value: object) -> int:
    arrays: list[pickle.PickleBuffer] = []  # these are not copied
    rest = pickle.dumps(value, 5, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot keep working data in {gettempdir()}: {error.strerror}. "
            "Free some space there, or set TMPDIR to another folder."
        ) from None
