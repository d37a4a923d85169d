"""Merges superpixels into a tree of ever larger segments, and adds up values along it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel
from .superpixels import Superpixels, merge_duplicates


@dataclass(frozen=True)
class MergeRule:
    """A merge costs the distance of the mean features plus edge strength, times a power of size."""

    features: NDArray
    edge_weight: float
    size_power: float


def merge_tree(superpixels: Superpixels, rule: MergeRule) -> tuple[NDArray[np.int32], NDArray]:
    """Each node's parent, and the (length, edge strength) of the border that its merge removed.

    Leaves come first, and parents after their children. The root is its own parent.
    """
    leaves, pairs = len(superpixels), superpixels.pairs.copy()
    nodes = 2 * leaves - 1
    sizes, means = np.zeros(nodes, np.float32), np.zeros((nodes, rule.features.shape[1]), "f4")
    sizes[:leaves], means[:leaves] = superpixels.areas * superpixels.labels.size, rule.features
    parents, removed = np.arange(nodes, dtype=np.int32), np.zeros((nodes, 2), np.float32)
    borders = superpixels.borders.take([0, 1, 1], 1)  # the third column is for the cost
    _merge(pairs, borders, sizes, means, float(rule.edge_weight), rule.size_power, parents, removed)
    return parents, removed


def subtree_sums(parents: NDArray[np.int32], values: NDArray) -> NDArray[np.float32]:
    """For each node, the sum over its subtree of `values`, which has a row for the first nodes."""
    sums = np.zeros((len(parents), values.shape[1]), np.float32)
    sums[: len(values)] = values
    _add_upwards(parents, sums)
    return sums


def leaf_starts(parents: NDArray[np.int32], leaves: NDArray) -> NDArray[np.int32]:
    """Lines the leaves up so that each subtree's are side by side. Gives where each one's begin."""
    starts, filled = np.zeros((2, len(parents)), np.int32)
    _line_up(parents, leaves, starts, filled)
    return starts


@kernel
def _line_up(parents: NDArray, leaves: NDArray, starts: NDArray, filled: NDArray) -> None:
    for node in range(len(parents) - 2, -1, -1):
        starts[node] = starts[parents[node]] + filled[parents[node]]
        filled[parents[node]] += leaves[node]


@kernel
def _add_upwards(parents: NDArray, sums: NDArray) -> None:
    for node in range(len(parents) - 1):
        for column in range(sums.shape[1]):
            sums[parents[node], column] += sums[node, column]


@partial(kernel, reorder_sums=True)
def _merge(
    pairs: NDArray,
    borders: NDArray,
    sizes: NDArray,
    features: NDArray,
    edge_weight: float,
    size_power: float,
    parents: NDArray,
    removed: NDArray,
) -> None:
    """In rounds, merge the neighbours that are each other's cheapest choice."""
    born, fresh, count = (len(parents) + 1) // 2, 0, len(pairs)
    choice, least = np.empty(len(parents), np.int32), np.empty(len(parents), np.float32)
    while count:
        mean_cost = 0.0
        for pair in range(count):
            a, b = np.uint32(pairs[pair, 0]), np.uint32(pairs[pair, 1])
            choice[a], choice[b], least[a], least[b] = pair, pair, np.inf, np.inf
            if b >= fresh:  # other pairs kept their cost from the last round
                distance = np.float32(0)
                for k in range(features.shape[1]):
                    distance += (features[a, k] - features[b, k]) ** 2
                contrast = np.sqrt(distance) + edge_weight * borders[pair, 1] / borders[pair, 0]
                size = sizes[a] * sizes[b] / (sizes[a] + sizes[b])
                borders[pair, 2] = np.log(np.float32(contrast + 0.01)) + size_power * np.log(size)
            mean_cost += borders[pair, 2]
        mean_cost /= count
        for pair in range(count):
            for end in range(2):
                node = np.uint32(pairs[pair, end])
                is_cheaper = borders[pair, 2] <= least[node]
                choice[node] += is_cheaper * (pair - choice[node])  # a branch would be a toss-up
                least[node] = min(least[node], borders[pair, 2])
        fresh = born
        for pair in range(count):
            a, b = np.uint32(pairs[pair, 0]), np.uint32(pairs[pair, 1])
            if (choice[a] == pair) & (choice[b] == pair) & (borders[pair, 2] <= mean_cost + 1e-4):
                parents[a], parents[b], sizes[born] = born, born, sizes[a] + sizes[b]
                for k in range(features.shape[1]):
                    features[born, k] = (
                        sizes[a] * features[a, k] + sizes[b] * features[b, k]
                    ) / sizes[born]
                removed[born, 0], removed[born, 1] = borders[pair, 0], borders[pair, 1]
                born += 1
        for pair in range(count):
            pairs[pair, 0], pairs[pair, 1] = parents[pairs[pair, 0]], parents[pairs[pair, 1]]
        count = merge_duplicates(pairs, borders, count, born)
