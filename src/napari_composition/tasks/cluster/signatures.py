"""One short vector for each image, which tells the search where to begin.

It sums up how the image's descriptors depart from a codebook, part by part of the frame (VLAD).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.lazy import picked
from ...common.pca import Pca
from ...compose import codebook
from ...compose.collaboration import query_levels
from ...descriptors import dense
from ...descriptors.pyramid import Pyramid
from ...descriptors.stages import Copies
from ...execution.job import Job
from ...images.pixels import resize
from .settings import Signatures

_LANDMARKS = 1500  # images that define the axes, so that time stays linear in the rest
_AXES, _DAMPING = 200, 0.15  # a damping of 0.5 would be whitening


@dataclass(frozen=True)
class Vlad:
    """Turns a pyramid into its departures from a codebook, in `parts` x `parts` places."""

    pca: Pca
    words: NDArray
    parts: int

    @classmethod
    def learn(
        cls, pyramids: Sequence[Pyramid], size: int, parts: int, rng: np.random.Generator
    ) -> "Vlad":
        each = -(-30_000 // len(pyramids))
        sample = np.concatenate([rng.choice(one.vectors, each) for one in pyramids])
        pca = Pca.fit(sample, size)
        pca = replace(pca, axes=pca.axes * (pca.variances + 1) ** -0.25)  # halfway to whitening
        return cls(pca, codebook.learn([pca.transform(sample)], size, rng), parts)

    def __call__(self, pyramid: Pyramid) -> NDArray[np.float32]:
        total = np.zeros((len(self.words) * self.parts**2, self.words.shape[1]), np.float32)
        middles = (np.arange(self.parts) + 0.5) / self.parts
        for level in query_levels(pyramid):
            grid = pyramid.grid(level)
            vectors = self.pca.transform(grid.reshape(-1, grid.shape[3]))
            word = codebook.nearest(vectors, self.words)[0]
            places = (np.indices(grid.shape[:3]).reshape(3, -1).T + 0.5) / grid.shape[:3]
            down, across = np.exp(-2 * (self.parts * (places.T[1:, :, None] - middles)) ** 2)
            shares = np.zeros((len(word), len(self.words), self.parts, self.parts), np.float32)
            shares[np.arange(len(word)), word] = down[:, :, None] * across[:, None] / len(word)
            total += shares.reshape(len(word), -1).T @ (vectors - self.words[word])
        return (np.sign(total) * np.sqrt(np.abs(total))).ravel()


def sign(job: Job, settings: Signatures, copies: Copies, pyramids: Sequence[Pyramid]) -> NDArray:
    """(ranks, values). The product of two rows is the images' likeness, in standard deviations."""
    pyramids = copies.order.pick(pyramids)
    if pyramids[0].summary is not None:
        return _embed(job, np.asarray, [pyramid.summary for pyramid in pyramids], 1)

    vlad = job.call(lambda: Vlad.learn(pyramids, 48, 3, job.rng(0)))
    parts = [_embed(job, vlad, pyramids, 0.7)]
    if settings.colour:
        tiny = [resize(rgb, (64, 64)) for rgb in copies.order.pick(copies)]
        colours = job.spread(partial(dense.describe, kind="colour"), tiny, share=0.2)
        tints = job.call(lambda: Vlad.learn(colours, 16, 2, job.rng(1)))
        parts.append(_embed(job, tints, colours, 0.1) * np.sqrt(settings.colour))
    return np.hstack(parts).astype(np.float32)


def most_alike(job: Job, signatures: NDArray, count: int) -> NDArray[np.intp]:
    """(images, count): for each image the others with the nearest signatures, best first."""
    count, block = min(count, len(signatures) - 1), 256

    def work(number: int) -> NDArray:
        rows = np.arange(len(signatures))[number * block :][:block]
        likeness = signatures[rows] @ signatures.T
        likeness[np.arange(len(rows)), rows] = -np.inf
        return np.argsort(-likeness, axis=1)[:, :count].copy()

    return np.concatenate(job.map(work, -(-len(signatures) // block), share=0))


def _embed(job: Job, describe: Callable, sources: Sequence, share: float) -> NDArray[np.float32]:
    """Long vectors, on their principal axes. The first are damped, so that the others count."""
    count = len(sources)
    chosen = np.sort(job.rng(2).permutation(count)[:_LANDMARKS])
    work = partial(_direction, describe)
    known = job.spread(work, picked(sources, chosen), share=share * len(chosen) / count)
    landmarks = np.array(known, np.float32)
    pca = job.call(lambda: Pca.fit(landmarks, _AXES))
    kept = pca.variances > 1e-4 * max(pca.variances[0], 1e-6)
    pca = replace(pca, axes=pca.axes[:, kept] * pca.variances[kept] ** -_DAMPING)
    short = np.empty((count, kept.sum()), np.float32)
    short[chosen] = job.call(lambda: pca.transform(landmarks))
    if len(others := np.setdiff1d(np.arange(count), chosen)):
        short[others] = job.map(
            lambda number: pca.transform(work(sources[others[number]])),
            len(others),
            share=share * len(others) / count,
        )
    short = _unit(short)
    spread = np.sqrt(np.square(short.T @ short).sum()) / count
    return short / np.sqrt(spread + 1e-9)


def _direction(describe: Callable, source: Any) -> NDArray:
    return _unit(describe(source))


def _unit(vectors: NDArray) -> NDArray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
