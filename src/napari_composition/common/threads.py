"""The one thread pool. Kernels release the GIL, so threads use every core."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from threading import Lock
from typing import TypeVar, cast

import numba
from threadpoolctl import threadpool_limits

Function = TypeVar("Function")
uncached: list[object] = []  # the kernels that every process must compile anew


def kernel(function: Function, *, reorder_sums: bool = False) -> Function:
    """Compile on first use. Never `parallel=True`: beside napari's own kernels, that can abort.

    `reorder_sums` lets a sum of floats use vector instructions, and so round differently.
    """
    jit = partial(
        numba.njit,
        function,
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc"} if reorder_sums else False,
    )
    try:
        return cast(Function, jit(cache=True))
    except RuntimeError:
        # Numba may write neither to the install nor to the home folder. A shared folder such as
        # /tmp is no substitute, since whoever can write to a cache can run code through it.
        uncached.append(function)
        return cast(Function, jit())


def inlined(function: Function) -> Function:
    """A small step that is pasted into the kernels that call it, to spare a call in a hot loop."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS` where that is set."""
    return vars(numba.config)["NUMBA_NUM_THREADS"]


@cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="composition")


class SharedLimit:
    """A process-wide setting that holds from the first run's start to the last run's end."""

    def __init__(self, impose: Callable[[], Callable[[], object]]) -> None:
        self._impose = impose  # gives the function that lifts it again
        self._lock, self._users = Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._lift = self._impose()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._lift()


def _limit_blas() -> Callable[[], None]:
    # Only the thread that set OpenBLAS's limit can lift it, and another run may end last.
    keeper, limits = ThreadPoolExecutor(1), ExitStack()
    keeper.submit(lambda: limits.enter_context(threadpool_limits(1, "blas"))).result()

    def lift() -> None:
        with keeper:
            keeper.submit(limits.close).result()

    return lift


# The pool fills the cores. More threads inside BLAS would only fight it, and would make sums
# depend on the number of cores.
one_blas_thread = SharedLimit(_limit_blas)

if hasattr(os, "register_at_fork"):  # a forked child inherits the pool, but not its threads
    os.register_at_fork(after_in_child=pool.cache_clear)
