"""The superpixels stage: each frame's working copy, and its graph of superpixels."""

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
from ...segmentation.superpixels import Superpixels
from .settings import FrameSize

_MOST_ENLARGEMENT = 2  # beyond this, noise grows into blobs that seem to move
_SMALLEST_AREA = 96**2


@dataclass(frozen=True)
class VideoGraph:
    """The superpixels of all frames are numbered in one run, so that any of them can vote."""

    frames: Sequence[NDArray[np.uint8]]  # at full size, in RGB
    copies: Sequence[NDArray[np.uint8]]
    superpixels: Sequence[Superpixels]
    starts: NDArray[np.int64]  # each frame's first superpixel, then the number of superpixels

    def __len__(self) -> int:
        return len(self.copies)

    def part(self, copies: Iterable[int], superpixels: Iterable[int]) -> "VideoGraph":
        """With only these frames' copies and superpixels, for a worker."""
        return VideoGraph(
            (), Only(self.copies, copies), Only(self.superpixels, superpixels), self.starts
        )

    def span(self, index: int) -> slice:
        return slice(*self.starts[index : index + 2])

    def locate(self, superpixel: int) -> tuple[int, int]:
        """A superpixel's frame, and its number there."""
        index = int(np.searchsorted(self.starts, superpixel, "right")) - 1
        return index, int(superpixel - self.starts[index])


def divide(job: Job, settings: FrameSize, frames: Collection) -> VideoGraph:
    full = checked(frames)[0].shape
    area = np.clip(full[0] * full[1] * _MOST_ENLARGEMENT**2, _SMALLEST_AREA, settings.size**2)
    shape = shape_with_area(full, area, CELL)
    read = job.call(lambda: rgb_reader(frames))
    count = len(frames)
    copies: SpooledList[NDArray[np.uint8]] = SpooledList(count)
    graphs: SpooledList[Superpixels] = SpooledList(count)
    sizes = np.zeros(count + 1, np.int64)
    shrunk = Lazy(lambda index: resize(read(index), shape), count)
    for index, (rgb, superpixels) in job.each(
        _divide, shrunk, at_once=at_once(frames, READING_BYTES)
    ):
        copies.store(index, rgb)
        graphs.store(index, superpixels)
        sizes[index + 1] = len(superpixels)
    return VideoGraph(Lazy(read, count), copies, graphs, sizes.cumsum())


def _divide(rgb: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], Superpixels]:
    lab = colour.to_lab(rgb)
    return rgb, Superpixels.of(lab, hog.gradients(lab)[0], CELL)
