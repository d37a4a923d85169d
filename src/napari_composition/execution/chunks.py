"""Packs pieces of work for an executor, whose workers may be on other machines."""

import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..common.threads import one_blas_thread
from ..common.version import VERSION

_CHUNK_BYTES = 4 * 2**20
_MOST_PIECES, _LEAST_CHUNKS = 16, 16


def chunks(
    work: Callable[..., Any], arguments: Callable[[int], tuple], indices: Sequence[int], most: int
) -> Iterator[tuple[list[int], NDArray[np.uint8]]]:
    """The indices in each chunk, and its bytes. What its pieces share is packed once.

    Dask hashes and copies plain bytes several times over, but not an array.
    """
    size = max(1, min(len(indices) // _LEAST_CHUNKS, _MOST_PIECES, most))
    held: list[int] = []
    for number, index in enumerate(indices, 1):
        if not held:
            packer = pickle.Pickler(buffer := io.BytesIO(), 5)
            packer.dump(work)
        packer.dump(arguments(index))
        held.append(index)
        if len(held) == size or buffer.tell() > _CHUNK_BYTES or number == len(indices):
            yield held, np.frombuffer(buffer.getbuffer(), np.uint8)
            held = []


def run_chunk(version: str, chunk: NDArray[np.uint8], indices: list[int]) -> list[tuple[int, Any]]:
    """Runs on a worker."""
    if version != VERSION:
        raise InputError(
            f"A worker has napari-composition {VERSION}, but this is {version}. "
            "Install one version everywhere."
        )
    unpacker = pickle.Unpickler(io.BytesIO(chunk.data))
    work = unpacker.load()
    with one_blas_thread():
        return [(index, work(*unpacker.load())) for index in indices]
