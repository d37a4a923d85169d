"""One short vector for each image, which tells the search where to begin.

It sums up how the image's descriptors depart from a codebook, part by part of the frame (VLAD).
"""

from collections.abc import Sequence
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
_TINY = (64, 64)
_colours = partial(dense.describe, kind="colour")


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


@dataclass(frozen=True)
class Embedding:
    """Gives a further image one part of its signature. Without `vlad`, it takes a summary."""

    vlad: Vlad | None
    pca: Pca
    length: float

    def __call__(self, source: Any) -> NDArray[np.float32]:
        return self.length * _unit(self.pca.transform(_direction(self.vlad, source)))


@dataclass(frozen=True)
class Signed:
    rows: NDArray[np.float32]  # by rank. A product is two images' likeness, in standard deviations
    embeddings: Sequence[Embedding]  # of the descriptors, then of the colours if they count


def sign(job: Job, settings: Signatures, copies: Copies, pyramids: Sequence[Pyramid]) -> Signed:
    pyramids = copies.order.pick(pyramids)
    if pyramids[0].summary is not None:
        parts = [_embed(job, None, [pyramid.summary for pyramid in pyramids], 1, 1)]
    else:
        vlad = job.call(lambda: Vlad.learn(pyramids, 48, 3, job.rng(0)))
        parts = [_embed(job, vlad, pyramids, 1, 0.7)]
        if settings.colour:
            tiny = [resize(rgb, _TINY) for rgb in copies.order.pick(copies)]
            colours = job.spread(_colours, tiny, share=0.2)
            tints = job.call(lambda: Vlad.learn(colours, 16, 2, job.rng(1)))
            parts.append(_embed(job, tints, colours, settings.colour, 0.1))
    rows, embeddings = zip(*parts, strict=True)
    return Signed(np.hstack(rows).astype(np.float32), embeddings)


def sign_with(
    job: Job, embeddings: Sequence[Embedding], copies: Copies, pyramids: Sequence[Pyramid]
) -> Signed:
    """The signatures of new images, in the space of a finished run."""

    def work(rank: int) -> NDArray:
        (first, *others), index = embeddings, copies.order.indices[rank]
        own = first(pyramids[index] if first.vlad else pyramids[index].summary)
        return np.hstack([own, *(at(_colours(resize(copies[index], _TINY))) for at in others)])

    return Signed(np.array(job.map(work, len(copies)), np.float32), embeddings)


def most_alike(job: Job, signatures: NDArray, count: int) -> NDArray[np.intp]:
    """(images, count): for each image the others with the nearest signatures, best first."""
    count, block = min(count, len(signatures) - 1), 256

    def work(number: int) -> NDArray:
        rows = np.arange(len(signatures))[number * block :][:block]
        likeness = signatures[rows] @ signatures.T
        likeness[np.arange(len(rows)), rows] = -np.inf
        return np.argsort(-likeness, axis=1)[:, :count].copy()

    return np.concatenate(job.map(work, -(-len(signatures) // block), share=0))


def _embed(
    job: Job, vlad: Vlad | None, sources: Sequence, weight: float, share: float
) -> tuple[NDArray[np.float32], Embedding]:
    """Long vectors, on their principal axes. The first are damped, so that the others count."""
    count = len(sources)
    chosen = np.sort(job.rng(2).permutation(count)[:_LANDMARKS])
    work = partial(_direction, vlad)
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
    length = float(np.sqrt(weight / (spread + 1e-9)))
    return length * short, Embedding(vlad, pca, length)


def _direction(vlad: Vlad | None, source: Any) -> NDArray:
    return _unit(vlad(source) if vlad else source)


def _unit(vectors: NDArray) -> NDArray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
