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
from ...segmentation.superpixels import Patches
from .footage import Footage

_MEAN_COLOUR = np.array([0.012, 0.02, 0.02], np.float32)
_OWN_COLOURS, _COLOURS_AROUND, _TEXTURE, _PLACE, _TOKENS = 0.5, 0.9, 0.8, 0.6, 0.45
_LENGTH, _LEARNED_LENGTH = 32, 64
_SURVEYED = 8


class Looks(SpooledList[NDArray[np.float16]]):
    """For each frame, a row for each patch."""

    is_learned = False


def describe(job: Job, settings: Descriptors, footage: Footage) -> Looks:
    if settings.kind != "dinov2":
        work = partial(_handcrafted, kind=settings.kind)
        return _shortened(job, work, (footage.copies, footage.patches), _LENGTH)
    with descriptor_for(settings).loaded(job) as network:
        columns = (footage.frames, footage.copies, footage.patches)
        looks = _shortened(job, partial(_learned, network), columns, _LEARNED_LENGTH)
    looks.is_learned = True
    return looks


def _learned(network: Describe, full: NDArray, rgb: NDArray, patches: Patches) -> NDArray:
    grid = network(full, rgb[..., 0].size).grid()[0].astype(np.float32)
    meaning = _at_centres(grid, patches)
    meaning *= _TOKENS / np.linalg.norm(meaning, axis=1, keepdims=True)
    return np.hstack([meaning, _handcrafted(rgb, patches, "hog+colour")])


def _handcrafted(rgb: NDArray, patches: Patches, kind: str) -> NDArray[np.float32]:
    """Histograms within the patch and about it, which stop at edges as a square would not."""
    lab = colour.to_lab(rgb)
    smoothing, pixels = patches.diffusion(), patches.areas[:, None] * patches.labels.size
    parts = [_PLACE * patches.centres[:, 1:]]
    if "colour" in kind:
        shares = colour.histograms(lab, patches.labels, len(patches)) / (3 * pixels)
        parts += [_MEAN_COLOUR * patches.colours, _OWN_COLOURS * np.sqrt(shares)]
        parts += [_COLOURS_AROUND * np.sqrt(smoothing @ (smoothing @ shares))]
    if "hog" in kind:
        counts = hog.texture_histograms(*hog.gradients(lab), patches.labels, len(patches))
        parts += [_TEXTURE * np.sqrt(smoothing @ (counts / pixels))]
    if kind == "self-similarity":
        parts += [_at_centres(self_similarity.describe(lab, CELL), patches)]
    return np.hstack(parts).astype(np.float32)


def _at_centres(grid: NDArray[np.float32], patches: Patches) -> NDArray[np.float32]:
    """A grid's vectors, interpolated at the centre of each patch."""
    places = (patches.centres[:, 1:] * grid.shape[:2] - 0.5).clip(0, np.subtract(grid.shape[:2], 1))
    (top, left), (bottom, right) = np.floor(places).astype(int).T, np.ceil(places).astype(int).T
    down, across = (places % 1).astype(np.float32).T[..., None]
    upper, lower = (grid[y, left] * (1 - across) + grid[y, right] * across for y in (top, bottom))
    return upper * (1 - down) + lower * down


def _shortened(
    job: Job, vectors: Callable[..., NDArray], columns: Sequence[Sequence], length: int
) -> Looks:
    """Each frame's vectors along the main axes of a few frames, the first axis first."""
    count = len(columns[0])
    surveyed = np.unique(np.linspace(0, count - 1, _SURVEYED).astype(int)).tolist()
    others, share = sorted(set(range(count)) - set(surveyed)), len(surveyed) / count
    tables = job.spread(vectors, *(picked(each, surveyed) for each in columns), share=share)
    sample = np.concatenate(tables)
    mean, axes, looks = sample.mean(0), Pca.fit(sample, length).axes, Looks(count)
    for index, table in zip(surveyed, tables, strict=True):
        looks.store(index, _shorten(np.asarray, mean, axes, table))
    rest = (picked(each, others) for each in columns)
    for number, short in job.each(partial(_shorten, vectors, mean, axes), *rest, share=1 - share):
        looks.store(others[number], short)
    return looks


def _shorten(
    vectors: Callable[..., NDArray], mean: NDArray, axes: NDArray, *frame: Any
) -> NDArray[np.float16]:
    return ((vectors(*frame) - mean) @ axes).astype(np.float16)
