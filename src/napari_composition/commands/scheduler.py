"""The --scheduler option: a Dask cluster as an executor."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from importlib.util import find_spec

from ..common.errors import InputError
from ..execution.dask_workers import ClusterFailed

_PATIENCE_SECONDS = 10


@contextmanager
def connected(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    if not find_spec("distributed"):
        raise InputError('--scheduler needs Dask\'s distributed: pip install "dask[distributed]".')
    import dask
    from distributed import Client, KilledWorker

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # failures are reported below
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        fault = ClusterFailed if isinstance(error, OSError) else InputError
        raise fault(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    # Each chunk carries its own data, so that any worker can take over from a dead one.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise ClusterFailed("Workers died again and again. Do they lack memory?") from None
        except CancelledError:
            raise ClusterFailed(f"The connection to {address} was lost.") from None
