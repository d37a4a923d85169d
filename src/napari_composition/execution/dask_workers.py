"""Notices when a Dask cluster has no workers. Its futures would then wait for ever."""

import logging
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from time import monotonic

_ASKING_SECONDS = 2.0
_PATIENCE = "30 minutes"  # workers may be waiting in a batch queue
_PATIENCE_SETTING = "distributed.scheduler.no-workers-timeout"
_WAITING = "The cluster has no workers. Waiting for one"


class ClusterFailed(RuntimeError):
    """Unlike after bad input, the same run may well succeed later."""


def large_pieces(executor: Executor) -> AbstractContextManager:
    """Each piece carries its own data, of which Dask would warn for every tile of an image."""
    if not hasattr(executor, "_client"):
        return nullcontext()
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})


class WorkerWatch:
    """`say` gets a note for the status line, and an empty one when the wait is over."""

    def __init__(self, executor: Executor, say: Callable[[str], None]) -> None:
        self._client = getattr(executor, "_client", None)  # Dask's executor has no public one
        self._say = say
        self._asked = self._staffed = monotonic()
        self._is_waiting = False

    def check(self, *, got_result: bool) -> None:
        now = monotonic()
        if not got_result and (self._client is None or now - self._asked < _ASKING_SECONDS):
            return
        self._asked = now
        if got_result or self._has_workers():
            if self._is_waiting:
                self._say("")
            self._staffed, self._is_waiting = now, False
        else:
            self._wait(now - self._staffed)

    def _has_workers(self) -> bool:
        if not self._client or self._client.status != "running":
            return False
        try:
            return bool(self._client.nthreads(callback_timeout=_ASKING_SECONDS))
        except TimeoutError:  # a busy scheduler; Dask itself gives up on a lost one
            return not self._is_waiting
        except OSError:
            return False

    def _wait(self, waited: float) -> None:
        import dask
        from dask.utils import parse_timedelta

        patience = parse_timedelta(dask.config.get(_PATIENCE_SETTING, None) or _PATIENCE)
        if waited > patience:
            raise ClusterFailed(
                f"The cluster has had no workers for {patience:g} s. Start some, or raise "
                f"Dask's setting {_PATIENCE_SETTING}."
            )
        if not self._is_waiting:  # a script may show no progress
            logging.getLogger(__name__).warning("%s, for up to %g s.", _WAITING, patience)
        self._is_waiting = True
        self._say(_WAITING)
