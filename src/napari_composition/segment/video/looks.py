"""The descriptors stage: one short vector for each superpixel."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...core.job import Job
from ...core.spool import Spool
from ...descriptors import colour, dinov2, hog, self_similarity
from ...descriptors.dense import CELL
from ...descriptors.settings import Descriptors
from ...descriptors.stages import PIXELS_PER_TOKEN, main_axes
from ..patches import Patches
from .footage import Footage

_MEAN_COLOUR = np.array([0.012, 0.02, 0.02], np.float32)
_OWN_COLOURS, _COLOURS_AROUND, _TEXTURE, _PLACE, _TOKENS = 0.5, 0.9, 0.8, 0.6, 0.45
_LENGTH, _LEARNED_LENGTH = 32, 64
_SURVEYED = 8


class Looks(Spool[NDArray[np.float16]]):
    """For each frame, a row for each patch."""

    is_learned = False


def describe(job: Job, settings: Descriptors, footage: Footage) -> Looks:
    if settings.kind != "dinov2":
        return _shortened(job, lambda at: _handcrafted(footage, at, settings.kind), len(footage))
    tokens = footage.copies[0][..., 0].size // PIXELS_PER_TOKEN
    with dinov2.network(job, settings.model) as network:

        def learned(index: int) -> NDArray:
            grid = network(footage.read(index), tokens).grid()[0].astype(np.float32)
            meaning = _at_centres(grid, footage.patches[index])
            meaning *= _TOKENS / np.linalg.norm(meaning, axis=1, keepdims=True)
            return np.hstack([meaning, _handcrafted(footage, index, "hog+colour")])

        looks = _shortened(job, learned, len(footage), _LEARNED_LENGTH)
    looks.is_learned = True
    return looks


def _handcrafted(footage: Footage, index: int, kind: str) -> NDArray[np.float32]:
    """Histograms within the patch and about it, which stop at edges as a square would not."""
    lab, patches = colour.to_lab(footage.copies[index]), footage.patches[index]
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
    job: Job, vectors: Callable[[int], NDArray], count: int, length: int = _LENGTH
) -> Looks:
    """Each frame's vectors along the main axes of a few frames, the first axis first."""
    surveyed = np.unique(np.linspace(0, count - 1, _SURVEYED).astype(int)).tolist()
    share = len(surveyed) / count
    tables = job.map(lambda number: vectors(surveyed[number]), len(surveyed), share=share)
    known, sample = dict(zip(surveyed, tables, strict=True)), np.concatenate(tables)
    mean, axes = sample.mean(0), main_axes(sample, length)

    def work(index: int) -> NDArray[np.float16]:
        table = known[index] if index in known else vectors(index)
        return ((table - mean) @ axes).astype(np.float16)

    return Looks.of(job, work, count, share=1 - share)
