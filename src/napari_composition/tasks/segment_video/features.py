"""The descriptors stage: one short vector for each superpixel."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import picked
from ...common.pca import Pca
from ...descriptors import colour, hog, self_similarity
from ...descriptors.dense import CELL
from ...descriptors.protocol import Describe, descriptor_for
from ...descriptors.settings import Descriptors
from ...execution.job import Job
from ...execution.spool import SpooledList
from ...segmentation.superpixels import Superpixels
from .frames import VideoGraph
from .weights import WEIGHTS, FamilyWeights

_MEAN_COLOUR = np.array([0.012, 0.02, 0.02], np.float32)
_OWN_COLOURS, _COLOURS_AROUND, _TEXTURE, _PLACE = 0.5, 0.9, 0.8, 0.6
_SURVEYED = 8


class FrameFeatures(SpooledList[NDArray[np.float16]]):
    """For each frame, a row for each superpixel."""

    weights: FamilyWeights


def describe(job: Job, settings: Descriptors, video: VideoGraph) -> FrameFeatures:
    weights = WEIGHTS.families[settings.family]
    if weights.grid:
        with descriptor_for(settings).loaded(job) as grid_of:
            work = partial(_with_grid, grid_of, weights.grid)
            columns = (video.frames, video.copies, video.superpixels)
            features = _shortened(job, work, columns, weights.length)
    else:
        work = partial(_histograms, kind=settings.kind)
        features = _shortened(job, work, (video.copies, video.superpixels), weights.length)
    features.weights = weights
    return features


def _with_grid(
    grid_of: Describe, weight: float, full: NDArray, rgb: NDArray, superpixels: Superpixels
) -> NDArray:
    vectors = _at_centres(grid_of(full, rgb[..., 0].size).grid()[0].astype(np.float32), superpixels)
    vectors *= weight / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.hstack([vectors, _histograms(rgb, superpixels, "hog+colour")])


def _histograms(rgb: NDArray, superpixels: Superpixels, kind: str) -> NDArray[np.float32]:
    """Histograms within the superpixel and about it, which stop at edges as a square would not."""
    lab = colour.to_lab(rgb)
    smoothing, pixels = (
        superpixels.diffusion(),
        superpixels.areas[:, None] * superpixels.labels.size,
    )
    parts = [_PLACE * superpixels.centres[:, 1:]]
    if "colour" in kind:
        shares = colour.histograms(lab, superpixels.labels, len(superpixels)) / (3 * pixels)
        parts += [_MEAN_COLOUR * superpixels.colours, _OWN_COLOURS * np.sqrt(shares)]
        parts += [_COLOURS_AROUND * np.sqrt(smoothing @ (smoothing @ shares))]
    if "hog" in kind:
        counts = hog.texture_histograms(*hog.gradients(lab), superpixels.labels, len(superpixels))
        parts += [_TEXTURE * np.sqrt(smoothing @ (counts / pixels))]
    if kind == "self-similarity":
        parts += [_at_centres(self_similarity.describe(lab, CELL), superpixels)]
    return np.hstack(parts).astype(np.float32)


def _at_centres(grid: NDArray[np.float32], superpixels: Superpixels) -> NDArray[np.float32]:
    """A grid's vectors, interpolated at the centre of each superpixel."""
    places = superpixels.centres[:, 1:] * grid.shape[:2] - 0.5
    places = places.clip(0, np.subtract(grid.shape[:2], 1))
    (top, left), (bottom, right) = np.floor(places).astype(int).T, np.ceil(places).astype(int).T
    down, across = (places % 1).astype(np.float32).T[..., None]
    upper, lower = (grid[y, left] * (1 - across) + grid[y, right] * across for y in (top, bottom))
    return upper * (1 - down) + lower * down


def _shortened(
    job: Job, vectors: Callable[..., NDArray], columns: Sequence[Sequence], length: int
) -> FrameFeatures:
    """Each frame's vectors along the principal axes of a few frames."""
    count = len(columns[0])
    surveyed = np.unique(np.linspace(0, count - 1, _SURVEYED).astype(int)).tolist()
    others, share = sorted(set(range(count)) - set(surveyed)), len(surveyed) / count
    tables = job.spread(vectors, *(picked(each, surveyed) for each in columns), share=share)
    pca, features = Pca.fit(np.concatenate(tables), length), FrameFeatures(count)
    for index, table in zip(surveyed, tables, strict=True):
        features.store(index, _shorten(np.asarray, pca, table))
    rest = (picked(each, others) for each in columns)
    for number, short in job.each(partial(_shorten, vectors, pca), *rest, share=1 - share):
        features.store(others[number], short)
    return features


def _shorten(vectors: Callable[..., NDArray], pca: Pca, *frame: Any) -> NDArray[np.float16]:
    return pca.transform(vectors(*frame)).astype(np.float16)
