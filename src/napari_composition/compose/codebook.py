"""The model of chance: a descriptor is rare if a small k-means codebook explains it badly."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_SAMPLES_PER_WORD = 60
_ITERATIONS = 8


def learn(tables: Sequence[NDArray], words: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """k-means words of a sample of all the tables' rows."""
    per_table = -(-words * _SAMPLES_PER_WORD // len(tables))
    sample = np.concatenate([table[rng.integers(len(table), size=per_table)] for table in tables])
    sample = sample.astype(np.float32)
    return refine(sample, sample[rng.choice(len(sample), words, replace=False)])


def refine(sample: NDArray[np.float32], codebook: NDArray[np.float32]) -> NDArray[np.float32]:
    """Lloyd's steps, in place. Importing scikit-learn's would take longer than a small run."""
    words = len(codebook)
    for _ in range(_ITERATIONS):
        word = nearest(sample, codebook)[0]
        rows = np.arange(len(sample))
        members = sparse.csr_array(
            (np.ones_like(rows, np.float32), (word, rows)), (words, len(rows))
        )
        sizes = np.bincount(word, minlength=words)[:, None]
        np.divide(members @ sample, sizes, out=codebook, where=sizes > 0)
    return codebook


def nearest(vectors: NDArray, codebook: NDArray) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Each vector's nearest word, and the squared distance to it, which is its rarity."""
    vectors = vectors.astype(np.float32, copy=False)
    distances = vectors @ (-2 * codebook.T)
    distances += np.square(codebook).sum(1)
    word = distances.argmin(1)
    least = distances[np.arange(len(word)), word] + np.einsum("ij,ij->i", vectors, vectors)
    return word, np.maximum(least, 0)


def rarity(vectors: NDArray, codebook: NDArray) -> NDArray[np.float32]:
    return nearest(vectors, codebook)[1]
