"""The labels of an image of any size, as a box and one bit a pixel for each object."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..common.threads import kernel
from .axes import Window
from .lazy_pictures import READ_AT_ONCE, LazyPicture, Places, on_level
from .levels import Shape, blocks, ends_of, window_of

Piece = tuple[int, Window, NDArray[np.bool_]]  # an object's number, its box, and its mask in that


@dataclass(frozen=True, eq=False, repr=False)
class SparseLabels(LazyPicture):
    """The arrays have a row for each object. Where objects overlap, the first is on top."""

    shape: Shape
    held: Shape  # of the level of the image that the boxes are on
    numbers: NDArray[np.int64]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    offsets: NDArray[np.int64]  # of each box's first byte in `bits`
    bits: NDArray[np.uint8]
    dtype = np.dtype(np.int32)

    @classmethod
    def of(cls, shape: Shape, pieces: Iterable[Piece]) -> Self:
        numbers, ends, bits = [], [], [np.zeros(0, np.uint8)]
        for number, box, mask in pieces:
            numbers.append(number)
            ends.append([(side.start, side.stop) for side in box])
            bits.append(np.packbits(mask, bitorder="little"))
        starts, stops = (
            np.array(ends, np.int64).reshape(-1, len(shape), 2).transpose(2, 0, 1).copy()
        )
        offsets = np.cumsum([len(own) for own in bits])[:-1]
        listed = np.array(numbers, np.int64)
        return cls(shape, shape, listed, starts, stops, offsets, np.concatenate(bits))

    @classmethod
    def of_pixels(cls, shape: Shape, pixels: NDArray, numbers: NDArray) -> Self:
        """From each pixel's coordinates and number. Each connected part of one is an object."""
        order = np.lexsort((*pixels.T[::-1], numbers))
        pixels, numbers = pixels[order], numbers[order]
        pairs = KDTree(pixels).query_pairs(1, np.inf, output_type="ndarray")
        pairs = pairs[numbers[pairs[:, 0]] == numbers[pairs[:, 1]]]
        graph = coo_array((np.ones(len(pairs), bool), pairs.T), (len(pixels),) * 2)
        count, parts = connected_components(graph, directed=False) if len(pixels) else (0, numbers)
        order = np.argsort(parts, kind="stable")
        groups = np.split(pixels[order], np.flatnonzero(np.diff(parts[order])) + 1)

        def piece(number: int, own: NDArray) -> Piece:
            start, stop = own.min(0), own.max(0) + 1
            mask = np.zeros(stop - start, bool)
            mask[*(own - start).T] = True
            return number, window_of(start, stop), mask

        return cls.of(shape, map(piece, range(1, count + 1), groups))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        bases = np.cumsum([0, *(len(part.bits) for part in parts[:-1])])
        names = ("numbers", "starts", "stops", "bits")
        arrays: Any = {name: np.concatenate([getattr(at, name) for at in parts]) for name in names}
        offsets = np.concatenate([at.offsets + n for at, n in zip(parts, bases, strict=True)])
        return replace(parts[0], offsets=offsets, **arrays)

    @property
    def count(self) -> int:
        return len(self.numbers)

    @property
    def centres(self) -> NDArray:
        """Of the boxes, where the first pixel reaches from 0 to 1."""
        return (self.starts + self.stops) / 2

    def rows(self, rows: NDArray | list[int]) -> Self:
        names = ("numbers", "starts", "stops", "offsets")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def renumbered(self, numbers: NDArray | None = None) -> Self:
        """Under these numbers, one for each row, or else from 1."""
        own = np.arange(1, self.count + 1) if numbers is None else numbers.astype(np.int64)
        return replace(self, numbers=own)

    def box(self, row: int) -> Window:
        """In the image's own pixels."""
        return window_of(*in_full(np.array([self.starts[row], self.stops[row]]), self))

    def mask(self, row: int) -> NDArray[np.bool_]:
        """Of one object within its box, on the level that is held."""
        sides, bits = self.stops[row] - self.starts[row], self.bits[self.offsets[row] :]
        bits = bits[: (size := int(sides.prod())) // 8 + 1]
        return np.unpackbits(bits, count=size, bitorder="little").view(bool).reshape(sides)

    def pixels(self) -> list[NDArray]:
        """The coordinates of each object, on the level that is held."""
        return [np.argwhere(self.mask(row)) + self.starts[row] for row in range(self.count)]

    def touching(self, start: Sequence[int] | NDArray, stop: Sequence[int] | NDArray) -> NDArray:
        """The rows whose boxes meet this one, which is on the level that is held."""
        order, tops, tallest = self._by_top
        rows = order[slice(*np.searchsorted(tops, (int(start[-2]) - tallest, int(stop[-2]) + 1)))]
        return np.sort(rows[((self.starts[rows] < stop) & (self.stops[rows] > start)).all(1)])

    def max(self, *axis: Any, **options: Any) -> Any:
        if axis or any(at is not None for at in options.values()):
            return np.asarray(self).max(*axis, **options)
        return self.numbers.max(initial=0)

    def at(self, places: Places) -> NDArray[np.int32]:
        labels = np.zeros(tuple(map(len, places)), np.int32)
        own, flat = on_level(places, self.shape, self.held), 3 - len(places)
        rows = self.touching([at[0] for at in own], [at[-1] + 1 for at in own])
        # The kernel takes an image as a volume of one plane.
        starts = np.pad(self.starts[rows], ((0, 0), (flat, 0)))
        stops = np.pad(self.stops[rows], ((0, 0), (flat, 0)), constant_values=1)
        own = (np.zeros(1, np.int64),) * flat + tuple(at.astype(np.int64) for at in own)
        volume = labels.reshape((1,) * flat + labels.shape)
        _paint(volume, own, self.numbers[rows], starts, stops, self.offsets[rows], self.bits)
        return labels

    def __repr__(self) -> str:
        return f"<{self.count:,} objects in {' x '.join(map(str, self.shape))} pixels>"

    @cached_property
    def _by_top(self) -> tuple[NDArray, NDArray, int]:
        order = np.argsort(tops := self.starts[:, -2], kind="stable")
        return order, tops[order], int((self.stops[:, -2] - tops).max(initial=0))


def sparse(labels: NDArray | SparseLabels) -> SparseLabels:
    if isinstance(labels, SparseLabels):
        return labels
    return SparseLabels.of(labels.shape, pieces_in(labels))


def in_full(ends: NDArray, like: Any) -> NDArray[np.int64]:
    """Ends of boxes on the level that is `held`, as those in an image of the full `shape`."""
    shape, held = np.array(like.shape), np.array(like.held)
    return -((held - 2 * ends * shape) // (2 * held))


def pieces_in(labels: Any) -> Iterator[Piece]:
    """The objects of any array of labels, which is read a part at a time."""
    cut: dict[int, list[NDArray]] = {}  # those that may go on in another part
    for block in blocks(labels.shape, READ_AT_ONCE[len(labels.shape)]):
        if not (part := np.asarray(labels[block])).any():
            continue
        least, (corner, far) = int(part.min(where=part > 0, initial=part.max())), ends_of(block)
        for number, box in enumerate(
            ndimage.find_objects(part.clip(least - 1) - (least - 1)), least
        ):
            if box is None:
                continue
            ends = ends_of(box) + corner
            # A speck may lie a pixel or two from the rest of its object.
            is_cut = (corner > 0) & (ends[0] < corner + 3) | (far < labels.shape) & (
                ends[1] > far - 3
            )
            if is_cut.any():
                cut.setdefault(number, []).append(ends)
            else:
                yield number, window_of(*ends), part[box] == number
    for number, boxes in cut.items():
        box = window_of(np.min(boxes, 0)[0], np.max(boxes, 0)[1])
        yield number, box, np.asarray(labels[box]) == number


def labelled_pixels(labels: Any) -> tuple[NDArray, NDArray]:
    """The coordinates and values of what is not 0, in an array that holds little else."""
    pixels, numbers = [], []
    for block in blocks(labels.shape, READ_AT_ONCE[len(labels.shape)]):
        part = np.asarray(labels[block])
        own = np.unravel_index(np.flatnonzero(part != 0), part.shape)
        pixels.append(np.column_stack(own) + ends_of(block)[0])
        numbers.append(part[own])
    return np.concatenate(pixels), np.concatenate(numbers)


@kernel
def _paint(
    labels: NDArray,
    places: Places,
    numbers: NDArray,
    starts: NDArray,
    stops: NDArray,
    offsets: NDArray,
    bits: NDArray,
) -> None:
    planes, rows, columns = places
    for at in range(len(numbers) - 1, -1, -1):
        (z0, y0, x0), (z1, y1, x1) = starts[at], stops[at]
        left, right = np.searchsorted(columns, x0), np.searchsorted(columns, x1)
        top, bottom = np.searchsorted(rows, y0), np.searchsorted(rows, y1)
        for z in range(np.searchsorted(planes, z0), np.searchsorted(planes, z1)):
            for y in range(top, bottom):
                line = ((planes[z] - z0) * (y1 - y0) + rows[y] - y0) * (x1 - x0) - x0
                for x in range(left, right):
                    bit = line + columns[x]
                    if bits[offsets[at] + (bit >> 3)] >> (bit & 7) & 1:
                        labels[z, y, x] = numbers[at]
