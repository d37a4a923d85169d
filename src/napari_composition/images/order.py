"""An order of a collection that follows from its pixels, and never from names or places in a list.

Whatever draws random numbers, adds floats or breaks ties across images does so in this order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..common.lazy import Lazy, picked
from .pixels import resize

Value = TypeVar("Value")
_THUMBNAIL = (24, 24)
_DUPLICATE_DISTANCE = 0.6  # at any pixel of two thumbnails, in their standard deviations


@dataclass(frozen=True)
class Order:
    indices: NDArray[np.intp]  # the image at each rank
    ranks: NDArray[np.intp]  # of each image
    digests: list[bytes]  # of each image's pixels

    @classmethod
    def of(cls, arrays: Iterable[NDArray]) -> Self:
        """By their means first, so that an image keeps its rank when it is resized or recoded."""
        keys = [(array.mean(dtype=float), _digest(array)) for array in arrays]
        indices = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp)
        return cls(indices, np.argsort(indices), [digest for _, digest in keys])

    def __len__(self) -> int:
        return len(self.indices)

    def pick(self, values: Sequence[Value]) -> Lazy[Value]:
        """From a value for each image to one for each rank."""
        return picked(values, self.indices)

    def sample(self, most: int) -> NDArray[np.intp]:
        """Images from evenly spread ranks."""
        ranks = (np.arange(most) + 0.5) * len(self) / most
        return self.indices[np.unique(ranks.astype(int))]

    def without_duplicates(self, pictures: Sequence[NDArray]) -> Self:
        """Duplicates share the rank of the first, even if resized, recoded or mirrored."""
        small = np.array([thumbnail(picture) for picture in self.pick(pictures)])
        tree, firsts = KDTree(small.reshape(len(small), -1)), np.full(len(small), -1)
        for rank, one in enumerate(small):
            if firsts[rank] < 0:
                for view in (one, one[:, ::-1]):
                    near = tree.query_ball_point(view.ravel(), _DUPLICATE_DISTANCE, np.inf)
                    firsts[[other for other in near if firsts[other] < 0]] = rank
        kept, ranks = np.unique(firsts, return_inverse=True)
        return replace(self, indices=self.indices[kept], ranks=ranks[self.ranks])


def is_duplicate(picture: NDArray, thumbnails: NDArray) -> NDArray[np.bool_]:
    """Which of these thumbnails are the picture's, as it is or mirrored."""
    one = thumbnail(picture)
    gaps = [np.abs(thumbnails - view).max((1, 2, 3)) for view in (one, one[:, ::-1])]
    return np.minimum(*gaps) <= _DUPLICATE_DISTANCE


def _digest(array: NDArray) -> bytes:
    return sha256(repr(array.shape).encode() + array.tobytes()).digest()


def thumbnail(picture: NDArray) -> NDArray[np.float32]:
    small = resize(picture.astype(np.float32), _THUMBNAIL)
    small -= small.mean((0, 1))
    return small / (small.std() + 1e-6)
