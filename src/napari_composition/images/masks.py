"""Masks at one bit a pixel, which is also how they come back from a worker."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.lazy import Lazy

Packed = tuple[NDArray[np.uint8], int]  # the rows' bits, and the width


def pack(mask: NDArray[np.bool_]) -> Packed:
    return np.packbits(mask, axis=1), mask.shape[1]


def unpack(packed: Packed) -> NDArray[np.bool_]:
    return np.unpackbits(packed[0], axis=1, count=packed[1]).view(bool)


def as_labels(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return mask.view(np.uint8)


def as_bytes(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return mask.view(np.uint8) * np.uint8(255)


MASK_PREVIEW = ("masks", lambda packed: as_labels(unpack(packed)))


class Masks(Lazy[NDArray[np.bool_]]):
    """`np.asarray` stacks masks of one size."""

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self[0].shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.fromiter(self, np.dtype((dtype or bool, self.shape[1:])), len(self))


class MaskSequence(Masks):
    """Each mask is unpacked when it is asked for."""

    def __init__(self, packed: Sequence[Packed]) -> None:
        super().__init__(lambda index: unpack(packed[index]), len(packed))
