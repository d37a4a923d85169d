"""The one thread pool. Kernels release the GIL, so threads use every core."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar, cast

import numba

Function = TypeVar("Function")


def kernel(function: Function) -> Function:
    """Compile on first use. Never `parallel=True`: beside napari's own kernels, that can abort."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A small step that is pasted into the kernels that call it, to spare a call in a hot loop."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS` where that is set."""
    return vars(numba.config)["NUMBA_NUM_THREADS"]


@cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="composition")


if hasattr(os, "register_at_fork"):  # a forked child inherits the pool, but not its threads
    os.register_at_fork(after_in_child=pool.cache_clear)
