"""The pyramid of an image, for each kind of descriptor that needs no model."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..execution.job import Job
from ..images.item import Collection
from ..images.pixels import resize, shape_with_area
from . import colour, hog, self_similarity
from .pyramid import SCALES, Pyramid, Pyramids
from .settings import Family

CELL = 8
_GAIN = 250  # a vector of length 1 rarely holds a value over 127 / 250
_PARTS = {
    "hog": [(hog, 1.0)],
    "colour": [(colour, 0.85)],
    "hog+colour": [(hog, 1.0), (colour, 0.5)],
    "self-similarity": [(self_similarity, 1.0)],
}


@dataclass(frozen=True)
class Handcrafted:
    """The `Descriptor` for these kinds. It takes the working copies."""

    kind: str
    family: Family = "handcrafted"

    def describe(self, job: Job, images: Collection, copies: Sequence[NDArray]) -> Pyramids:
        return Pyramids.spread(job, partial(describe, kind=self.kind), copies)

    def loaded(self, job: Job) -> nullcontext[Callable[[NDArray, int], Pyramid]]:
        return nullcontext(self._describe_picture)

    def _describe_picture(self, rgb: NDArray, area: int) -> Pyramid:
        return describe(resize(rgb, shape_with_area(rgb.shape, area, CELL)), self.kind)


def describe(rgb: NDArray[np.uint8], kind: str) -> Pyramid:
    """One descriptor for each cell of `CELL` pixels, at each of the `SCALES`."""
    lab = colour.to_lab(rgb)
    grids = []
    for scale in SCALES:
        shape = tuple(max(1, round(side * scale / CELL)) * CELL for side in rgb.shape[:2])
        level = resize(lab, shape)
        parts = [part.describe(level, CELL) * (_GAIN * weight) for part, weight in _PARTS[kind]]
        grids.append(np.concatenate(parts, axis=2)[None])
    mirror = turn = np.empty(0, np.intp)
    for part, _ in _PARTS[kind]:
        mirror = np.concatenate([mirror, part.MIRROR + len(mirror)])
        turn = np.concatenate([turn, part.TURN + len(turn)])
    return Pyramid.of(grids, mirror, turn)
