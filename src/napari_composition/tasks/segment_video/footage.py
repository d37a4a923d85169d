"""The superpixels stage: each frame's working copy, and its graph of patches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import Lazy, Only
from ...descriptors import colour, hog
from ...descriptors.dense import CELL
from ...execution.job import Job
from ...execution.memory import READING_BYTES, at_once
from ...execution.spool import SpooledList
from ...formats.video import checked, rgb_reader
from ...images.item import Collection
from ...images.pixels import resize, shape_with_area
from ...segmentation.superpixels import Patches
from .settings import Superpixels

_MOST_ENLARGEMENT = 2  # beyond this, noise grows into blobs that seem to move
_SMALLEST_AREA = 96**2


@dataclass(frozen=True)
class Footage:
    """The patches of all frames are numbered in one run, so that votes can name any of them."""

    frames: Sequence[NDArray[np.uint8]]  # at full size, in RGB
    copies: Sequence[NDArray[np.uint8]]
    patches: Sequence[Patches]
    starts: NDArray[np.int64]  # each frame's first patch, then the number of patches

    def __len__(self) -> int:
        return len(self.copies)

    def part(self, copies: Iterable[int], patches: Iterable[int]) -> "Footage":
        """With only these frames' copies and patches, for a worker."""
        return Footage((), Only(self.copies, copies), Only(self.patches, patches), self.starts)

    def span(self, index: int) -> slice:
        return slice(*self.starts[index : index + 2])

    def locate(self, patch: int) -> tuple[int, int]:
        """A patch's frame, and its number there."""
        index = int(np.searchsorted(self.starts, patch, "right")) - 1
        return index, int(patch - self.starts[index])


def divide(job: Job, settings: Superpixels, frames: Collection) -> Footage:
    full = checked(frames)[0].shape
    area = np.clip(full[0] * full[1] * _MOST_ENLARGEMENT**2, _SMALLEST_AREA, settings.size**2)
    shape = shape_with_area(full, area, CELL)
    read = job.call(lambda: rgb_reader(frames))
    count = len(frames)
    copies: SpooledList[NDArray[np.uint8]] = SpooledList(count)
    graphs: SpooledList[Patches] = SpooledList(count)
    sizes = np.zeros(count + 1, np.int64)
    shrunk = Lazy(lambda index: resize(read(index), shape), count)
    for index, (rgb, patches) in job.each(_divide, shrunk, at_once=at_once(frames, READING_BYTES)):
        copies.store(index, rgb)
        graphs.store(index, patches)
        sizes[index + 1] = len(patches)
    return Footage(Lazy(read, count), copies, graphs, sizes.cumsum())


def _divide(rgb: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], Patches]:
    lab = colour.to_lab(rgb)
    return rgb, Patches.of(lab, hog.gradients(lab)[0], CELL)
