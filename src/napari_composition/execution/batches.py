"""Packs pieces of work for an executor, whose workers may be on other machines."""

import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import __version__
from ..common.errors import InputError
from ..common.threads import one_blas_thread

_PARCEL_BYTES = 4 * 2**20
_MOST_PIECES, _LEAST_PARCELS = 16, 16


def parcels(
    work: Callable[..., Any], arguments: Callable[[int], tuple], indices: Sequence[int], most: int
) -> Iterator[tuple[list[int], NDArray[np.uint8]]]:
    """The indices in each parcel, and its bytes. What its pieces share is packed once.

    Dask hashes and copies plain bytes several times over, but not an array.
    """
    size = max(1, min(len(indices) // _LEAST_PARCELS, _MOST_PIECES, most))
    held: list[int] = []
    for number, index in enumerate(indices, 1):
        if not held:
            packer = pickle.Pickler(buffer := io.BytesIO(), 5)
            packer.dump(work)
        packer.dump(arguments(index))
        held.append(index)
        if len(held) == size or buffer.tell() > _PARCEL_BYTES or number == len(indices):
            yield held, np.frombuffer(buffer.getbuffer(), np.uint8)
            held = []


def open_parcel(
    version: str, parcel: NDArray[np.uint8], indices: list[int]
) -> list[tuple[int, Any]]:
    """Runs on a worker."""
    if version != __version__:
        raise InputError(
            f"A worker has napari-composition {__version__}, but this is {version}. "
            "Install one version everywhere."
        )
    unpacker = pickle.Unpickler(io.BytesIO(parcel.data))
    work = unpacker.load()
    with one_blas_thread():
        return [(index, work(*unpacker.load())) for index in indices]
