"""What a running stage may ask for: parallel work, progress, cancelling and random numbers."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from threading import Event
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from .errors import Cancelled
from .threads import pool
from .views import View

Value = TypeVar("Value")
_CANCEL_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Progress:
    """The title of the stage at work, and how much of the whole run is done, from 0 to 1."""

    stage: str
    fraction: float


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Watcher:
    """How a caller follows and stops a run. Callbacks come on the thread that started it."""

    on_progress: Callable[[Progress], None] = _ignore
    on_stage: Callable[[str, Sequence[View]], None] = _ignore  # also for stages from the cache
    on_preview: Callable[[str, int, NDArray], None] = _ignore  # view name, image index, picture
    focus: int = 0  # the image on view, which is worked on first
    cancel: Event = field(default_factory=Event)


@dataclass
class Job:
    """Handed to each stage."""

    seed: int = 0
    watcher: Watcher = field(default_factory=Watcher)
    title: str = ""
    span: tuple[float, float] = (0.0, 1.0)  # this stage's part of the whole run
    _done: float = 0.0

    def rng(self, *stream: int) -> np.random.Generator:
        """Random numbers that depend on the seed and `stream` alone, never on the thread."""
        return np.random.default_rng([self.seed, *stream])

    def check(self) -> None:
        """Raise `Cancelled` if the user asked to stop. Safe on any thread."""
        if self.watcher.cancel.is_set():
            raise Cancelled

    def advance(self, share: float, note: str = "") -> None:
        """Count a further `share` of this stage as done."""
        self.check()
        self._done = min(1.0, self._done + share)
        start, end = self.span
        self.watcher.on_progress(Progress(note or self.title, start + (end - start) * self._done))

    def map(
        self,
        work: Callable[[int], Value],
        count: int,
        *,
        share: float = 1.0,
        preview: tuple[str, Callable[[Value], NDArray]] | None = None,
    ) -> list[Value]:
        """`[work(0), ..., work(count - 1)]` on the pool, as `share` of this stage.

        `preview` names a view and draws it from one value, so that the image on view is shown
        before the others are done. `work` must not call `map`: it would wait for its own pool.
        """
        focus = self.watcher.focus
        order = sorted(range(count), key=lambda index: index != focus)
        futures = {index: pool().submit(work, index) for index in order}
        try:
            for index, future in futures.items():
                value = self._result(future)
                if preview and index == focus:
                    self.watcher.on_preview(preview[0], index, preview[1](value))
                self.advance(share / count)
        finally:
            for future in futures.values():
                future.cancel()
        return [futures[index].result() for index in range(count)]

    def call(self, work: Callable[[], Value], *, share: float = 0.0) -> Value:
        """Run one long step on the pool, so that cancelling need not wait for it."""
        return self.map(lambda _: work(), 1, share=share)[0]

    def _result(self, future: Future[Value]) -> Value:
        while not wait([future], _CANCEL_POLL_SECONDS).done:
            self.check()
        return future.result()
