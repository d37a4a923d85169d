"""The descriptors that faults are sought with. Each cue is composed by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...common.lazy import picked
from ...descriptors import colour, hog
from ...descriptors.dense import CELL
from ...descriptors.protocol import descriptor_for
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import Copies
from ...execution.job import Job
from ...images.item import Collection
from ...images.pixels import resize
from ...pipeline.model import Model
from . import surface
from .learnt import MOST_REFERENCES, whitenings_in
from .settings import FaultDescriptors
from .twins import distinct_references
from .weights import WEIGHTS, CueWeights

DEFAULT_CUES = ("contrast", "edges", "wide_edges")
SURFACE_CUES = ("marks", "seams")  # beside those, where there are two references or more
_WIDTHS = (1, 2, 4)  # of the contrast filters, in pixels
_FAINTEST = 0.7  # Lab units
_CONTRAST_GAIN, _HOG_GAIN = 40, 250
_TONE = np.array([0.02, 0.05, 0.05], np.float32)
_FILTERS = 7
# Mirroring swaps the two diagonals, which come first for each width.
_MIRROR = np.arange(_FILTERS * len(_WIDTHS) + 3)
_MIRROR[:-3:_FILTERS] += 1
_MIRROR[1:-3:_FILTERS] -= 1


@dataclass(frozen=True)
class Cue:
    pyramids: Sequence[Pyramid]  # of the images, then of the references
    weights: CueWeights
    is_relative: bool = False  # to how well the matched places can be composed themselves
    tries: int = 1400  # for each cell, shared among the searches
    whitening: NDArray | None = None


def describe(
    job: Job,
    settings: FaultDescriptors,
    images: Collection,
    references: Collection,
    copies: Copies,
    model: Model | None,
) -> list[Cue]:
    weights, is_default, cues = WEIGHTS[settings.family], settings.kind == "contrast+hog", []
    if is_default or weights.keeps_defaults:
        grids = zip(*job.spread(_grids, copies, share=is_default / 2), strict=True)
        for name, own in zip(DEFAULT_CUES, grids, strict=True):
            cues.append(Cue(own, weights.cues[name], is_relative=name != "contrast"))
    if is_default:
        ranked, known = distinct_references(len(images), copies), whitenings_in(model)
        if known if model else len(ranked) > 1:
            cues += _surface_cues(job, copies, ranked, known)
        return cues
    pyramids = descriptor_for(settings).describe(job, (images + references)[: len(copies)], copies)
    if look := weights.overall_look:
        pyramids = [Pyramid.of([one.grid() - look * one.vectors.mean(0)]) for one in pyramids]
    return [*cues, Cue(pyramids, weights.cues["chosen"], tries=weights.tries)]


def _surface_cues(
    job: Job, copies: Copies, ranked: list[int], known: list[NDArray]
) -> Iterator[Cue]:
    """The whitening is that of the `ranked` references, unless it is `known` from a model."""
    surveyed = ranked[:: 1 + len(ranked) // MOST_REFERENCES]
    found = zip(*job.spread(_surface, copies, share=0.5), strict=True)
    for number, (name, grids) in enumerate(zip(SURFACE_CUES, found, strict=True)):
        mirror = surface.MIRRORS[number]
        table = known[number] if known else surface.whitening(picked(grids, surveyed), mirror)
        pyramids = [surface.whitened(grid, table, mirror) for grid in grids]
        yield Cue(pyramids, WEIGHTS["handcrafted"].cues[name], whitening=table)


def _surface(rgb: NDArray) -> tuple[NDArray, NDArray]:
    return surface.describe(colour.to_lab(rgb))


def _grids(rgb: NDArray) -> list[Pyramid]:
    lab = colour.to_lab(rgb)
    half, quarter = (
        resize(lab, tuple(max(3, round(side * scale / CELL)) * CELL for side in lab.shape[:2]))
        for scale in (0.5, 0.25)
    )
    edges = (hog.describe(level, CELL)[None] * _HOG_GAIN for level in (half, quarter))
    return [_contrast(half), *(Pyramid.of([grid], hog.MIRROR) for grid in edges)]


def _contrast(lab: NDArray[np.float32]) -> Pyramid:
    """Unlike a HOG, this keeps the strength of a mark, and whether it is dark or bright."""
    grid = (2 * len(lab) // CELL, 2 * lab.shape[1] // CELL)
    parts = []
    for width in _WIDTHS:
        spots = cv2.GaussianBlur(lab, (0, 0), width) - cv2.GaussianBlur(lab, (0, 0), 2 * width)
        hue = np.hypot(spots[..., 1], spots[..., 2])
        for response in (*_filtered(lab[..., 0], width), hue):
            energy = resize(cv2.GaussianBlur(response * response, (0, 0), 2), grid)
            parts.append(np.log(np.sqrt(energy) + _FAINTEST))
    tone = (resize(lab, grid) - (50, 0, 0)) * _TONE
    return Pyramid.of([np.dstack([*parts, tone])[None] * _CONTRAST_GAIN], _MIRROR)


def _filtered(light: NDArray[np.float32], width: float) -> tuple[NDArray[np.float32], ...]:
    """Edges along both diagonals, across and down, then bright and dark spots."""
    smooth = cv2.GaussianBlur(light, (0, 0), width)
    spots = 2 * (smooth - cv2.GaussianBlur(light, (0, 0), 2 * width))
    across, down = (cv2.Sobel(smooth, -1, *way) * width / 8 for way in ((1, 0), (0, 1)))
    diagonals = 0.7 * (across + down), 0.7 * (across - down)
    return *diagonals, across, down, spots.clip(0), spots.clip(max=0)
