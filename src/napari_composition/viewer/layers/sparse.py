"""Labels that can be painted on, however many images they cover."""

import math
import zlib
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..sources.frame import Frame

# Up to here the data is a plain array, which every plugin can use and a checksum covers quickly.
LARGEST_ARRAY_BYTES = 128 * 2**20


class SparseStack:
    """An array that draws each plane on demand, and keeps only those that are written to.

    With three `spatial` axes, a whole volume counts as one plane.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        draw: Callable[[int], NDArray] | None,
        spatial: int = 2,
    ) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.ndim, self.size = len(shape), math.prod(shape)
        self.written: dict[int, NDArray] = {}
        self._checksums: dict[int, int] = {}
        self._numbers = np.arange(math.prod(shape[:-spatial])).reshape(shape[:-spatial])

        @lru_cache(maxsize=1)
        def original(index: int) -> NDArray:
            plane = np.zeros(shape[-spatial:], dtype)
            if draw:
                picture = draw(index)
                plane[*map(slice, picture.shape)] = picture
            return plane

        self._original = original

    def changed(self) -> list[int]:
        """The planes that differ from how they were drawn or settled."""
        written = self.written.items()
        return [at for at, plane in written if zlib.crc32(plane.data) != self._checksums[at]]

    def settle(self, index: int, plane: NDArray) -> None:
        self.written[index], self._checksums[index] = plane, zlib.crc32(plane.data)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        shape, parts = self._parts(key)
        values = np.empty(shape, self.dtype)
        for index, inner, outer in parts:
            plane = self.written[index] if index in self.written else self._original(index)
            values[outer] = plane[inner]
        return values[()]

    def __setitem__(self, key: Any, values: Any) -> None:
        shape, parts = self._parts(key)
        values = np.broadcast_to(values, shape)
        for index, inner, outer in parts:
            if index not in self.written:
                self.settle(index, self._original(index).copy())
            self.written[index][inner] = values[outer]

    def _parts(self, key: Any) -> tuple[tuple[int, ...], list[tuple[int, Any, Any]]]:
        """A selection's shape and, for each of its planes, the part and its place in that shape."""
        keys = list(key) if isinstance(key, tuple) else [key]
        gap = next((at for at, each in enumerate(keys) if each is ...), len(keys))
        before, after = keys[:gap], keys[gap + 1 :]
        keys = [*before, *[slice(None)] * (self.ndim - len(before) - len(after)), *after]
        count = self._numbers.ndim
        numbers, inner = self._numbers[tuple(keys[:count])], tuple(keys[count:])
        if not any(isinstance(each, slice) for each in keys):  # a list of pixels
            numbers, *pixels = np.broadcast_arrays(numbers, *inner)
            among = {int(index): numbers == index for index in np.unique(numbers)}
            parts = [(i, tuple(axis[at] for axis in pixels), at) for i, at in among.items()]
            return numbers.shape, parts
        part = np.broadcast_to(0, self.shape[count:])[inner].shape
        return numbers.shape + part, [(int(i), inner, at) for at, i in np.ndenumerate(numbers)]


def paintable(frame: Frame, dtype: DTypeLike, draw: Callable[[int], NDArray] | None = None) -> Any:
    """The data of a Labels layer over the images: blank, or with a picture for each."""
    shape = (*frame.lead, *frame.size)
    if math.prod(shape) * np.dtype(dtype).itemsize > LARGEST_ARRAY_BYTES:
        return SparseStack(shape, dtype, draw, len(frame.size))
    data = np.zeros(shape, dtype)
    if draw:
        for index in range(len(frame.images)):
            put(data, frame, index, draw(index))
    return data


def put(data: Any, frame: Frame, index: int, picture: NDArray) -> None:
    """Replace one image's part of a layer's data."""
    data[*frame.place(index), *map(slice, frame.images[index].shape)] = picture


def used_planes(data: Any, frame: Frame) -> Iterable[int]:
    """The images on which data that began blank may hold something."""
    return list(data.written) if isinstance(data, SparseStack) else range(len(frame.images))
