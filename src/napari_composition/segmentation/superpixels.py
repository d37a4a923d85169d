"""An image as a graph of superpixels, the unit that likelihoods are computed on."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..common.threads import kernel
from ..images.pixels import resize
from .slic import slic

_SELF_WEIGHT = 4.0
_SOFTENING = 1.5


@dataclass(frozen=True)
class Superpixels:
    """The superpixels of one image, and how they touch."""

    labels: NDArray[np.uint16]
    areas: NDArray[np.float32]  # shares of the image
    centres: NDArray[np.float32]  # (n, 3): t, y, x from 0 to 1
    colours: NDArray[np.float32]  # (n, 3): mean Lab
    frame: NDArray[np.float32]  # (n, 4): share held of the top, bottom, left and right edge
    pairs: NDArray[np.int32]
    borders: NDArray[np.float32]  # (pairs, 2): length, summed edge strength

    @classmethod
    def of(cls, lab: NDArray[np.float32], edges: NDArray[np.float32], step: int) -> "Superpixels":
        labels = slic(lab, step)
        count = int(labels.max()) + 1
        compact = labels.astype(np.uint16)
        places = np.ones((*labels.shape, 3), np.float32)
        rows, columns = ((np.arange(side, dtype=np.float32) + 0.5) / side for side in labels.shape)
        places[..., 1], places[..., 2] = rows[:, None], columns
        sums = np.hstack([sum_by_label(compact, maps, count) for maps in (places, lab)])
        means = sums / sums[:, :1]
        means[:, 0] = 0.5
        sides = labels[0], labels[-1], labels[:, 0], labels[:, -1]
        frame = np.array(
            [np.bincount(side, minlength=count) / len(side) for side in sides], np.float32
        )
        areas = sums[:, 0] / labels.size
        centres, colours = means[:, :3].copy(), means[:, 3:].copy()
        return cls(compact, areas, centres, colours, frame.T, *adjacency(labels, edges))

    def __len__(self) -> int:
        return len(self.areas)

    def at(self, place: NDArray) -> int:
        """The superpixel under a (y, x) that runs from 0 to 1."""
        return int(self.labels[tuple((place * self.labels.shape).astype(int))])

    def pool(self, picture: NDArray) -> NDArray[np.float32]:
        """Each superpixel's mean of an (H, W) or (H, W, k) picture of any size."""
        stretched = resize(np.asarray(picture, np.float32), self.labels.shape)
        sums = sum_by_label(self.labels, np.ascontiguousarray(np.atleast_3d(stretched)), len(self))
        return (sums / (self.areas * self.labels.size)[:, None]).reshape(-1, *picture.shape[2:])

    def paint(self, values: NDArray, shape: tuple[int, ...]) -> NDArray[np.float32]:
        """A picture of any size with each superpixel's value, softened across their borders."""
        picture = values.astype(np.float32).take(self.labels)
        return resize(cv2.GaussianBlur(picture, (0, 0), _SOFTENING), shape)

    def centred(self, values: NDArray) -> NDArray[np.float32]:
        """The values less their mean over the image."""
        return (values - self.areas @ values).astype(np.float32)

    def correlation(self, first: NDArray, second: NDArray) -> float:
        """Over the image's pixels. It is 0 where either is constant."""
        first, second = self.centred(first), self.centred(second)
        spreads = (self.areas @ first**2) * (self.areas @ second**2)
        return float(self.areas @ (first * second) / np.sqrt(spreads + 1e-12))

    def contrasts(self) -> NDArray[np.float32]:
        """The colour distance across each border. Lightness counts less, for shadows' sake."""
        steps = self.colours[self.pairs[:, 0]] - self.colours[self.pairs[:, 1]]
        return np.sqrt(np.square(steps) @ np.array([0.36, 1, 1], np.float32))

    def mean_edge_strength(self) -> float:
        return float(self.borders[:, 1].sum() / self.borders[:, 0].sum())

    def edge_weights(self) -> NDArray[np.float32]:
        """How firmly each pair belongs together: long, faint borders bind most."""
        contrasts = self.contrasts()
        return self.borders[:, 0] * np.exp(-contrasts / (contrasts.mean() + 1e-3))

    def diffusion(self) -> sparse.csr_array:
        """One step of edge-aware smoothing, as a matrix whose rows sum to 1."""
        own = np.arange(len(self), dtype=np.int32)
        rows, columns = np.concatenate([self.pairs, self.pairs[:, ::-1], np.c_[own, own]]).T
        weights = np.concatenate(
            [np.tile(self.edge_weights(), 2), np.full(len(self), _SELF_WEIGHT)]
        )
        weights = (weights / np.bincount(rows, weights)[rows]).astype(np.float32)
        return sparse.csr_array((weights, (rows, columns)), (len(self),) * 2)


def sum_by_label(labels: NDArray[np.uint16], maps: NDArray[np.float32], count: int) -> NDArray:
    sums = np.zeros((count, maps.shape[2]), np.float32)
    _sum_by_label(labels, maps, sums)
    return sums


@kernel
def _sum_by_label(labels: NDArray, maps: NDArray, sums: NDArray) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            for k in range(maps.shape[2]):
                sums[labels[y, x], k] += maps[y, x, k]


def adjacency(labels: NDArray[np.int32], edges: NDArray[np.float32]) -> tuple[NDArray, NDArray]:
    """The (n, 2) pairs of touching labels, and each border's (length, summed edge strength)."""
    flat, strength, width = labels.ravel(), edges.ravel(), labels.shape[1]
    across = np.zeros(labels.shape, bool)
    across[:, :-1] = labels[:, :-1] != labels[:, 1:]
    left, top = np.flatnonzero(across), np.flatnonzero(labels[:-1] != labels[1:])
    first, second = np.concatenate([left, top]), np.concatenate([left + 1, top + width])
    pairs = np.stack([flat[first], flat[second]], 1)
    borders = np.ones((len(pairs), 2), np.float32)
    borders[:, 1] = np.maximum(strength[first], strength[second])
    count = merge_duplicates(pairs, borders, len(pairs), int(flat.max()) + 1)
    return pairs[:count].copy(), borders[:count].copy()


@kernel
def merge_duplicates(pairs: NDArray, sums: NDArray, count: int, nodes: int) -> int:
    """In place, drop loops from the first `count` pairs and add up repeats. Gives the count."""
    latest, earlier = np.empty(nodes, np.int32), np.empty(count, np.int32)
    latest[:] = -1
    kept = 0
    for pair in range(count):
        low = np.uint32(min(pairs[pair, 0], pairs[pair, 1]))
        high = max(pairs[pair, 0], pairs[pair, 1])
        if low == high:
            continue
        twin = latest[low]
        while twin >= 0 and pairs[np.uint32(twin), 1] != high:
            twin = earlier[np.uint32(twin)]
        for column in range(sums.shape[1]):
            if twin >= 0:
                sums[twin, column] += sums[pair, column]
            else:
                sums[kept, column] = sums[pair, column]
        if twin < 0:
            pairs[kept, 0], pairs[kept, 1] = low, high
            earlier[kept], latest[low] = latest[low], kept
            kept += 1
    return kept
