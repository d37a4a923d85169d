"""What a running stage may ask for: parallel work, progress, cancelling and random numbers."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count as counter
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any, Self, TypeVar
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from ..common.errors import BadImages, Cancelled, InputError
from ..common.threads import pool, thread_count
from ..common.version import VERSION
from ..images.item import Item
from .chunks import chunks, run_chunk
from .dask_workers import WorkerWatch, large_pieces
from .journal import Journal
from .work_queue import WorkQueue, advance_piece, is_in_piece

Value = TypeVar("Value")
Preview = tuple[str, Callable[[Any], NDArray]]
Submission = tuple[float, Future]  # work on its way: its load, and its future
_CANCEL_POLL_SECONDS = 0.05
_BYTES_ON_THEIR_WAY, _CHUNKS_ON_THEIR_WAY = 512 * 2**20, 2000


@dataclass(frozen=True)
class Progress:
    """The title of the stage at work, and how much of the whole run is done, from 0 to 1."""

    stage: str
    fraction: float


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Watcher:
    """How a caller follows, stops and places a run. Callbacks come on the thread that began it."""

    on_progress: Callable[[Progress], None] = _ignore
    on_stage: Callable[[str, Sequence[Any]], None] = _ignore  # its views, also from the cache
    on_preview: Callable[[str, int, NDArray], None] = _ignore  # view name, image index, picture
    focus: int = 0  # the image on view, which is worked on first
    cancel: Event = field(default_factory=Event)
    executor: Executor | None = None
    journal: Journal | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel.set()  # after Ctrl+C, the pieces in work stop too


class UnfitMachine(InputError):
    """This machine lacks what the work needs, which is no fault of the image at hand."""


@dataclass(frozen=True)
class _Fault:
    message: str


@dataclass
class Job:
    """Handed to each stage. On a worker, it has only its seed."""

    seed: int = 0
    watcher: Watcher = field(default_factory=Watcher)
    title: str = ""
    span: tuple[float, float] = (0.0, 1.0)  # this stage's part of the whole run
    key: bytes = b""  # of all that this stage depends on, for the journal
    _calls: Iterator[int] = field(default_factory=counter)
    _done: float = 0.0
    _shown: float = 0.0  # with the pieces that are partly done

    def __reduce__(self) -> tuple:
        return Job, (self.seed,)

    def rng(self, *stream: int) -> np.random.Generator:
        """Random numbers that depend on the seed and `stream` alone, never on the thread."""
        return np.random.default_rng([self.seed, *stream])

    def check(self) -> None:
        """Raise `Cancelled` if the user asked to stop. Safe on any thread."""
        if self.watcher.cancel.is_set():
            raise Cancelled

    def advance(self, share: float, note: str = "") -> None:
        """Count a further `share` of this stage as done or, within a piece, of that piece."""
        self.check()
        if not is_in_piece() or note:
            self._done += share
            self._report(self._done, note)
        else:
            advance_piece(share)

    def map(
        self,
        work: Callable[[int], Value],
        count: int,
        *,
        share: float = 1.0,
        preview: Preview | None = None,
        at_once: int | None = None,
    ) -> list[Value]:
        """`[work(0), ..., work(count - 1)]` on this machine's pool, as `share` of this stage.

        `preview` names a view and draws it from one value, so that the image on view is shown
        before the others are done. `at_once` bounds the pieces that are in work together.
        """
        values = self._here(work, self._focused(count), share / max(count, 1), at_once)
        return _in_order(self._previewed(values, preview), count)

    def call(self, work: Callable[[], Value], *, share: float = 0.0) -> Value:
        """Run one long step on the pool, so that cancelling need not wait for it."""
        return self.map(lambda _: work(), 1, share=share)[0]

    def spread(self, work: Callable[..., Value], *columns: Sequence, **options: Any) -> list[Value]:
        """The values of `each`, in order."""
        return _in_order(self.each(work, *columns, **options), len(columns[0]))

    def each(
        self,
        work: Callable[..., Value],
        *columns: Sequence,
        share: float = 1.0,
        preview: Preview | None = None,
        at_once: int | None = None,
        stays: bool = False,
    ) -> Iterator[tuple[int, Value]]:
        """Each index with `work(column[index], ...)`, as they finish, on the run's executor if any.

        `work` and its arguments must pickle, and so hold no more than one piece needs. Its values
        go into the journal. If the first column holds images, all that fail are reported together.
        Work that `stays` here need not pickle. The other options are those of `map`.
        """
        watcher, count = self.watcher, len(columns[0])
        is_inner, unit = is_in_piece(), share / max(count, 1)
        journal = None if is_inner else watcher.journal
        call = None if is_inner else next(self._calls)
        todo = []
        for index in self._focused(count):
            if journal is not None and (self.key, call, index) in journal:
                yield index, journal[self.key, call, index]
                self.advance(unit)
            else:
                todo.append(index)

        def arguments(index: int) -> tuple:
            return tuple(column[index] for column in columns)

        attempt, faults = partial(_attempt, work), {}
        if watcher.executor and not (is_inner or stays):
            submissions = _sent(watcher.executor, attempt, arguments, todo, at_once)
            values = self._counted(self._there(watcher.executor, submissions), unit)
        else:
            values = self._here(lambda index: attempt(*arguments(index)), todo, unit, at_once)
        for index, value in self._previewed(values, preview):
            if isinstance(value, _Fault):
                faults[index] = value.message
                continue
            yield index, value
            if journal is not None:
                journal[self.key, call, index] = value
        if faults:
            raise BadImages({columns[0][index]: faults[index] for index in sorted(faults)})

    @contextmanager
    def staying(self) -> Iterator[None]:
        """Meanwhile, no work goes to the run's executor."""
        usual, self.watcher = self.watcher, replace(self.watcher, executor=None)
        try:
            yield
        finally:
            self.watcher = usual

    def _focused(self, count: int) -> list[int]:
        return sorted(range(count), key=lambda index: index != self.watcher.focus)

    def _previewed(
        self, values: Iterator[tuple[int, Value]], preview: Preview | None
    ) -> Iterator[tuple[int, Value]]:
        for index, value in values:
            if preview and index == self.watcher.focus and not isinstance(value, _Fault):
                self.watcher.on_preview(preview[0], index, preview[1](value))
            yield index, value

    def _there(
        self, executor: Executor, submissions: Iterator[Submission]
    ) -> Iterator[tuple[int, Any]]:
        workers = WorkerWatch(executor, partial(self.advance, 0))
        with closing(self._await(submissions)) as results:  # giving up withdraws the submissions
            for values in results:
                workers.check(got_result=values is not None)
                yield from values or ()

    def _here(
        self,
        work: Callable[[int], Value],
        indices: Sequence[int],
        unit: float,
        at_once: int | None = None,
    ) -> Iterator[tuple[int, Value]]:
        if is_in_piece():
            yield from self._within_piece(work, indices, unit)
            return
        pieces, most = WorkQueue(work, indices), min(at_once or np.inf, 2 * thread_count())

        submitted: WeakSet[Future] = WeakSet()

        def turns() -> Iterator[Submission]:
            while pieces.waiting:
                submitted.add(turn := pool().submit(pieces.take_turn))
                yield 1 / most, turn

        try:
            for _ in self._await(turns()):
                yield from self._counted(pieces.collect(), unit)
                if begun := pieces.begun:
                    self._report(self._done + unit * begun)
        except Exception as error:
            pieces.waiting.clear()
            if not isinstance(error, Cancelled):  # a caller may clean up what the others write
                wait([turn for turn in submitted if turn.running()])
            raise
        finally:
            pieces.waiting.clear()

    def _within_piece(
        self, work: Callable[[int], Value], indices: Sequence[int], unit: float
    ) -> Iterator[tuple[int, Value]]:
        """Idle threads may help. This one does the rest itself, so it never waits for a queue."""
        pieces = WorkQueue(work, indices)
        helpers = [pool().submit(pieces.finish) for _ in indices[1 : thread_count()]]
        try:
            while pieces.waiting:
                pieces.take_turn()
                yield from self._counted(pieces.collect(), unit)
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
            yield from self._counted(pieces.collect(), unit)
        finally:
            pieces.waiting.clear()

    def _await(self, submissions: Iterator[Submission]) -> Generator[Any, None, None]:
        """Yields each result, and None while it waits. The loads in flight add up to about 1."""
        loads: dict[Future, float] = {}
        finished: SimpleQueue[Future] = SimpleQueue()
        total = 0.0
        try:
            while True:
                self.check()
                if total < 0.9999 and (submission := next(submissions, None)):
                    load, future = submission
                    loads[future], total = load, total + load
                    future.add_done_callback(finished.put)
                    continue
                if not loads:
                    return
                try:
                    future = finished.get(timeout=_CANCEL_POLL_SECONDS)
                except Empty:
                    yield None
                else:
                    total -= loads.pop(future)
                    yield future.result()
        finally:
            for future in loads:
                future.cancel()

    def _counted(self, values: Iterable[Value], unit: float) -> Iterator[Value]:
        for value in values:
            yield value
            self.advance(unit)

    def _report(self, done: float, note: str = "") -> None:
        self._shown = max(self._shown, min(done, 1.0))
        start, end = self.span
        self.watcher.on_progress(Progress(note or self.title, start + (end - start) * self._shown))


def _sent(
    executor: Executor,
    work: Callable[..., Any],
    arguments: Callable[[int], tuple],
    indices: Sequence[int],
    at_once: int | None,
) -> Iterator[Submission]:
    for held, chunk in chunks(work, arguments, indices, at_once or len(indices)):
        load = max(len(chunk) / _BYTES_ON_THEIR_WAY, 1 / _CHUNKS_ON_THEIR_WAY)
        with large_pieces(executor):
            future = executor.submit(run_chunk, VERSION, chunk, held)
        yield load, future


def _attempt(work: Callable[..., Value], *arguments: Any) -> Value | _Fault:
    try:
        return work(*arguments)
    except InputError as error:
        if isinstance(error, UnfitMachine) or not isinstance(arguments[0], Item):
            raise
        return _Fault(str(error))


def _in_order(entries: Iterator[tuple[int, Value]], count: int) -> list[Value]:
    values = dict(entries)
    return [values[index] for index in range(count)]
