"""Overlapping regions of a grid, as lists of flat pixel indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ....common.threads import kernel


@dataclass(frozen=True)
class PixelRegions:
    """Region `i` holds `pixels[starts[i] : starts[i + 1]]`.

    The indices are unsigned, which spares the kernels a check for negative ones.
    """

    pixels: np.ndarray
    starts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        return self.pixels[self.starts[index] : self.starts[index + 1]]

    @property
    def areas(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def anchors(self) -> np.ndarray:
        """One pixel from about the middle of each region."""
        return self.pixels[self.starts[:-1] + self.areas // 2]

    def take(self, indices: np.ndarray) -> "PixelRegions":
        return gather(self.pixels, self.starts[:-1][indices], self.starts[1:][indices])

    def holding(self, pixel: int) -> np.ndarray:
        """The regions that hold a pixel."""
        return np.searchsorted(self.starts, np.flatnonzero(self.pixels == pixel), "right") - 1

    def centres(self, shape: tuple[int, ...]) -> np.ndarray:
        return _centres(self.pixels, self.starts, axis_steps(shape))

    def means(self, plane: np.ndarray) -> np.ndarray:
        """The mean of a plane over each region."""
        flat = np.ascontiguousarray(plane, np.float32).reshape(-1)
        return _means(self.pixels, self.starts, flat)

    def radii(self, shape: tuple[int, ...]) -> np.ndarray:
        """Area over outline, scaled to give a ball's radius. It is about the width of a worm."""
        faces = _faces(self.pixels, self.starts, axis_steps(shape), int(np.prod(shape)))
        return (8 / np.pi if len(shape) == 2 else 4.5) * self.areas / faces

    def best(self, scores: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """At each pixel, the best score of the regions that hold it, or zero."""
        plane = np.zeros(shape, np.float32)
        _raise(self.pixels, self.starts, scores.astype(np.float32), plane.reshape(-1))
        return plane

    def paint(self, shape: tuple[int, ...]) -> np.ndarray:
        """Labels from 1. Where regions overlap, the first is on top."""
        labels = np.zeros(shape, np.int32)
        numbers = np.repeat(np.arange(1, len(self) + 1, dtype=np.int32), self.areas)
        labels.reshape(-1)[self.pixels[::-1]] = numbers[::-1]
        return labels


def of_areas(pixels: np.ndarray, areas: np.ndarray) -> PixelRegions:
    return PixelRegions(
        pixels.astype(np.uint32, copy=False), np.append(0, np.cumsum(areas, dtype=int))
    )


def gather(pixels: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> PixelRegions:
    return of_areas(_gather(pixels, firsts.astype(int), ends.astype(int)), ends - firsts)


def of_labels(labels: np.ndarray) -> PixelRegions:
    """One region for each label in use, in their order."""
    pixels = np.flatnonzero(labels != 0)  # far quicker than on the numbers
    numbers = labels.reshape(-1)[pixels]
    order = np.argsort(numbers, kind="stable")
    return of_areas(pixels[order], np.unique(numbers, return_counts=True)[1])


def join(parts: Sequence[PixelRegions]) -> PixelRegions:
    pixels = np.concatenate([part.pixels for part in parts])
    return of_areas(pixels, np.concatenate([part.areas for part in parts]))


def axis_steps(shape: tuple[int, ...]) -> np.ndarray:
    """How far the flat index moves with one pixel along each axis."""
    return np.cumprod((1, *shape[:0:-1]))[::-1].copy()


def neighbourhood(ndim: int) -> np.ndarray:
    """The moves to the 8 or 26 pixels around one."""
    return np.array([move for move in product((-1, 0, 1), repeat=ndim) if any(move)])


def overlaps(regions: PixelRegions, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each region, the label that it matches best, and their intersection over union."""
    flat = np.ascontiguousarray(labels, np.int32).reshape(-1)
    return _overlaps(regions.pixels, regions.starts, flat, np.bincount(flat))


def choose(
    regions: PixelRegions, scores: np.ndarray, least: float, overlap: float = 0.2
) -> np.ndarray:
    """Take regions that score over `least`, best first, unless too much of one is taken."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > least)]
    return order[_choose(regions.pixels, regions.starts, order, overlap)] if len(order) else order


@kernel
def _gather(pixels: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    gathered, filled = np.empty((ends - firsts).sum(), np.uint32), 0
    for region in range(len(firsts)):
        own, copy = pixels[firsts[region] : ends[region]], gathered[filled:]
        for at in range(len(own)):
            copy[at] = own[at]
        filled += len(own)
    return gathered


@kernel
def _means(pixels: np.ndarray, starts: np.ndarray, plane: np.ndarray) -> np.ndarray:
    means = np.empty(len(starts) - 1, np.float32)
    for region in range(len(means)):
        total = 0.0
        for pixel in pixels[starts[region] : starts[region + 1]]:
            total += plane[pixel]
        means[region] = total / (starts[region + 1] - starts[region])
    return means


@kernel
def _faces(pixels: np.ndarray, starts: np.ndarray, steps: np.ndarray, size: int) -> np.ndarray:
    faces, owners = np.zeros(len(starts) - 1, np.int64), np.full(size + steps[0], -1, np.int32)
    for region in range(len(faces)):
        own, exposed = pixels[starts[region] : starts[region + 1]], 0
        for pixel in own:
            owners[pixel] = region
        for step in steps:
            for pixel in own:
                exposed += owners[np.uint64(pixel + step)] != region
        faces[region] = 2 * exposed
    return faces


@kernel
def _overlaps(
    pixels: np.ndarray, starts: np.ndarray, labels: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    best, ious = np.zeros(len(starts) - 1, np.int32), np.zeros(len(starts) - 1, np.float32)
    shared = np.zeros(len(areas), np.int32)
    for region in range(len(best)):
        own = pixels[starts[region] : starts[region + 1]]
        for pixel in own:
            shared[labels[pixel]] += 1
        for pixel in own:
            label = labels[pixel]
            if label and shared[label]:
                iou = shared[label] / (len(own) + areas[label] - shared[label])
                if iou > ious[region]:
                    best[region], ious[region] = label, iou
                shared[label] = 0
    return best, ious


@kernel
def _choose(
    pixels: np.ndarray, starts: np.ndarray, order: np.ndarray, overlap: float
) -> np.ndarray:
    taken, kept = np.zeros(pixels.max() + 1, np.uint8), np.zeros(len(order), np.bool_)
    for rank, region in enumerate(order):
        own, shared = pixels[starts[region] : starts[region + 1]], 0
        for pixel in own:
            shared += int(taken[pixel])
        if shared <= overlap * len(own):
            kept[rank] = True
            for pixel in own:
                taken[pixel] = 1
    return kept


@kernel
def _centres(pixels: np.ndarray, starts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    centres = np.zeros((len(starts) - 1, len(steps)))
    for region in range(len(centres)):
        own, above = pixels[starts[region] : starts[region + 1]], 0.0
        for axis, step in enumerate(steps):
            total, inverse = 0, 1 / step
            for pixel in own:
                total += int((pixel + 0.5) * inverse)
            centres[region, axis] = (total - above / step) / len(own)
            above = float(total * step)
    return centres


@kernel
def _raise(pixels: np.ndarray, starts: np.ndarray, scores: np.ndarray, plane: np.ndarray) -> None:
    """Raise each pixel of a flat plane to the best score of the regions that hold it."""
    for region, score in enumerate(scores):
        for pixel in pixels[starts[region] : starts[region + 1]]:
            plane[pixel] = max(plane[pixel], score)
