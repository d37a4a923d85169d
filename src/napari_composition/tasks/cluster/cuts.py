"""Normalised cuts of the graph of affinities."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.cluster import hierarchy
from scipy.sparse.linalg import eigsh

from ...compose import codebook
from ...execution.job import Job
from .graph import Graph
from .settings import Clusters

_NEIGHBOURS = 12  # the most links that an image chooses
_MOST_ESTIMATED = 50
_EXTRA_PARTS, _SMALLEST_PART = 2.2, 15  # parts for each cluster, and images in a part
_DENSE_LIMIT = 2000  # images; above this, a full matrix is too slow
_TRIALS = 12
_EIGENGAP_WEIGHT = 0.15  # beside modularity, when the number of clusters is estimated


@dataclass(frozen=True)
class Sorting:
    labels: NDArray[np.intp]  # from 0, the largest cluster first
    belonging: NDArray[np.float64]  # the share of each image's affinity that stays in its cluster
    order: NDArray[np.intp]  # the images by cluster, and within it the most typical first


@dataclass(frozen=True)
class Clustering(Sorting):
    links: sparse.csr_array
    neighbours: int


def cut(job: Job, settings: Clusters, graph: Graph) -> Clustering:
    """Cut into more parts than wanted and join them again. A plain cut prefers parts of one size,
    so it would split large classes and lump small ones."""
    images = len(graph.partners)
    count = settings.count or job.call(lambda: _estimate_count(graph, job.rng()), share=0.3)
    neighbours = _neighbours(images, count)
    links = graph.links(neighbours)
    most = max(count, min(round(_EXTRA_PARTS * count), images // _SMALLEST_PART))
    vectors = job.call(lambda: _spectrum(links, most)[1], share=0.2)
    pairs = graph.pairs()

    def trial(number: int) -> NDArray:
        parts = most - number % (1 + (most - count) // 2)
        labels = _k_means(vectors[:, :parts], parts, job.rng(number))
        return _join(labels, count, graph.signatures, pairs)

    trials = job.map(trial, _TRIALS, share=0.5)
    labels = job.call(lambda: _settle(_agree(np.array(trials), count), graph.signatures, links))
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    labels, ranks = np.argsort(by_size)[labels], graph.order.ranks
    members = np.eye(len(by_size))[labels]
    belonging = ((links @ members) * members).sum(1) / links.sum(1)
    listing = graph.order.indices[np.lexsort((-belonging, labels))]
    return Clustering(labels[ranks], belonging[ranks], listing, links[ranks][:, ranks], neighbours)


def _neighbours(images: int, clusters: int) -> int:
    return int(np.clip(round(0.6 * images / clusters), 1, _NEIGHBOURS))


def _spectrum(links: sparse.csr_array, count: int) -> tuple[NDArray, NDArray]:
    """The leading eigenvalues and eigenvectors of the normalised graph, largest first."""
    scale = sparse.diags_array(links.sum(1) ** -0.5)
    normalised, size = scale @ links @ scale, links.shape[0]
    if size <= _DENSE_LIMIT:
        values, vectors = linalg.eigh(
            normalised.toarray(), subset_by_index=(size - count, size - 1)
        )
    else:
        values, vectors = eigsh(normalised, count, which="LA", v0=np.cos(np.arange(size)))
    return values[::-1], vectors[:, ::-1]


def _estimate_count(graph: Graph, rng: np.random.Generator) -> int:
    """The number whose cut has the highest modularity, unless the spectrum shows a clear gap."""
    images = len(graph.partners)
    most = min(images // 2, _MOST_ESTIMATED)
    if most <= 2:
        return 2
    links = graph.links(int(np.clip(images // 5, 2, _NEIGHBOURS)))
    values, vectors = _spectrum(links, most + 1)

    def merit(count: int) -> float:
        members = np.eye(count)[_k_means(vectors[:, :count], count, rng)]
        shares = members.T @ links @ members / links.sum()
        gap = (1 - values[count]) / (1.02 - values[count - 1])
        modularity = shares.trace() - np.square(shares.sum(1)).sum()
        return modularity + _EIGENGAP_WEIGHT * np.log(max(gap, 1))

    return max(range(2, most + 1), key=merit)


def _k_means(points: NDArray, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Seeded by pivoted QR from a random start, which picks one point in each direction."""
    points = points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12)
    jittered = points * rng.uniform(0.7, 1, (len(points), 1))
    pivots = linalg.qr(jittered.T, mode="r", pivoting=True)[1][:count]
    centres = codebook.refine(points.astype(np.float32), points[pivots].astype(np.float32))
    labels = codebook.nearest(points, centres)[0]
    empty = np.setdiff1d(np.arange(count), labels)
    labels[pivots[empty]] = empty
    return np.unique(labels, return_inverse=True)[1]


def _join(labels: NDArray, count: int, signatures: NDArray, pairs: tuple[NDArray, ...]) -> NDArray:
    """Join the parts with the highest mean affinity until `count` are left."""
    first, second, savings = pairs
    parts = labels.max() + 1
    if parts <= count:
        return labels
    sums = np.eye(parts, dtype=np.float32)[labels].T @ signatures
    totals = (
        sums @ sums.T
        + sparse.coo_array((savings, (labels[first], labels[second])), (parts, parts)).toarray()
    )
    sizes, owners = np.bincount(labels).astype(float), np.arange(parts)
    for _ in range(parts - count):
        alive = np.unique(owners)
        means = totals[np.ix_(alive, alive)] / np.outer(sizes[alive], sizes[alive])
        np.fill_diagonal(means, -np.inf)
        kept, lost = alive[list(np.unravel_index(means.argmax(), means.shape))]
        totals[kept] += totals[lost]
        totals[:, kept] += totals[:, lost]
        sizes[kept] += sizes[lost]
        owners[owners == lost] = kept
    return np.unique(owners[labels], return_inverse=True)[1]


def _agree(trials: NDArray, count: int) -> NDArray[np.intp]:
    """The clusters that most trials have in common."""
    if count == trials.shape[1]:
        return np.arange(count)
    kinds, which = np.unique(trials.T, axis=0, return_inverse=True)
    if len(kinds) <= count:
        return which
    # Up to a limit, kinds are repeated by their size, so that no outlier gets its own cluster.
    copies = np.ceil(np.bincount(which) * min(1, _DENSE_LIMIT / len(which))).astype(int)
    tree = hierarchy.linkage(
        np.hstack([np.eye(count)[one] for one in kinds.T]).repeat(copies, 0), "ward"
    )
    return hierarchy.cut_tree(tree, count).ravel()[np.cumsum(copies) - 1][which]


def ridge_solution(signatures: NDArray) -> NDArray[np.float64]:
    """(values, images). Times the images' targets, it gives the weights of a ridge regression."""
    moments = signatures.T @ signatures
    ridge = (0.3 * moments.trace() / max(len(moments), 1) + 1e-6) * np.eye(len(moments))
    return np.linalg.solve(moments + ridge, signatures.T)


def _settle(labels: NDArray, signatures: NDArray, links: sparse.csr_array) -> NDArray[np.intp]:
    """Relabel each image by its links and a leave-one-out ridge regression on signatures."""
    solved = ridge_solution(signatures)
    own = np.einsum("ij,ji->i", signatures, solved)[:, None]
    for _ in range(6):
        members = np.eye(labels.max() + 1)[labels]
        predicted = (signatures @ (solved @ members) - own * members) / (1 - own)
        moved = (predicted + links @ members / links.sum(1)[:, None]).argmax(1)
        if len(np.unique(moved)) < members.shape[1]:
            break
        labels = moved
    return labels
