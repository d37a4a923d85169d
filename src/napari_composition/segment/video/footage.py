"""The superpixels stage: each frame's working copy, and its graph of patches."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.intake import Collection
from ...core.job import Job
from ...core.pixels import resize, shape_with_area
from ...core.spool import Spool
from ...core.video import checked, rgb_reader
from ...descriptors import colour, hog
from ...descriptors.dense import CELL
from ..patches import Patches
from .settings import Superpixels

_MOST_ENLARGEMENT = 2  # beyond this, noise grows into blobs that seem to move
_SMALLEST_AREA = 96**2


@dataclass(frozen=True)
class Footage:
    """The patches of all frames are numbered in one run, so that votes can name any of them."""

    read: Callable[[int], NDArray[np.uint8]]  # a frame at full size, in RGB
    copies: Spool[NDArray[np.uint8]]
    patches: Spool[Patches]
    starts: NDArray[np.int64]  # each frame's first patch, then the number of patches

    def __len__(self) -> int:
        return len(self.copies)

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
    copies: Spool[NDArray[np.uint8]] = Spool(len(frames))
    graphs: Spool[Patches] = Spool(len(frames))

    def work(index: int) -> int:
        rgb = resize(read(index), shape)
        lab = colour.to_lab(rgb)
        patches = Patches.of(lab, hog.gradients(lab)[0], CELL)
        copies.store(index, rgb)
        graphs.store(index, patches)
        return len(patches)

    return Footage(read, copies, graphs, np.cumsum([0, *job.map(work, len(frames))]))
