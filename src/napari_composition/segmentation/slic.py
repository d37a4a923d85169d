"""SLIC superpixels (Achanta et al. 2012), in about a quarter of the time of scikit-image's."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel

_ITERATIONS = 4
_COMPACTNESS = 9.0  # the Lab distance that weighs as much as one step in space


def slic(lab: NDArray[np.float32], step: int) -> NDArray[np.int32]:
    """Connected superpixels about `step` pixels wide that follow edges, numbered from 0."""
    smooth = cv2.GaussianBlur(lab, (3, 3), 0.7)
    features = np.empty((5, *lab.shape[:2]), np.float32)
    features[:3] = smooth.transpose(2, 0, 1)
    rows, columns = (
        np.arange(side, dtype=np.float32) * np.float32(_COMPACTNESS / step)
        for side in lab.shape[:2]
    )
    features[3], features[4] = rows[:, None], columns
    per_row = -(-lab.shape[1] // step)
    clusters = (np.arange(len(lab)) // step)[:, None] * per_row + np.arange(lab.shape[1]) // step
    clusters = clusters.astype(np.int32)
    distances = np.empty(clusters.shape, np.float32)
    for _ in range(_ITERATIONS):
        centres = np.zeros((clusters.size // step**2 + sum(clusters.shape), 6), np.float32)
        distances.fill(np.inf)
        _reassign(features, step, centres, distances, clusters)
    labels = np.full(clusters.shape, -1, np.int32)
    _connect(clusters, features, step**2 // 5, np.empty((clusters.size, 2), np.int32), labels)
    return labels


@kernel
def _reassign(
    features: NDArray, step: int, centres: NDArray, distances: NDArray, clusters: NDArray
) -> None:
    height, width = clusters.shape
    for y in range(height):
        for x in range(width):
            own = np.uint32(clusters[y, x])  # unsigned, to spare the test for a negative index
            for k in range(5):
                centres[own, k] += features[k, y, x]
            centres[own, 5] += 1
    for cluster in range(len(centres)):
        size = centres[cluster, 5]
        if size == 0:
            continue
        light, a, b = (
            centres[cluster, 0] / size,
            centres[cluster, 1] / size,
            centres[cluster, 2] / size,
        )
        row, column = centres[cluster, 3] / size, centres[cluster, 4] / size
        middle_y, middle_x = int(row * step / _COMPACTNESS), int(column * step / _COMPACTNESS)
        left, right = max(middle_x - step + 1, 0), min(middle_x + step + 1, width)
        for y in range(max(middle_y - step + 1, 0), min(middle_y + step + 1, height)):
            for x in range(np.uint32(left), np.uint32(right)):
                distance = (
                    (features[0, y, x] - light) ** 2
                    + (features[1, y, x] - a) ** 2
                    + (features[2, y, x] - b) ** 2
                    + (features[3, y, x] - row) ** 2
                    + (features[4, y, x] - column) ** 2
                )
                closer = distance < distances[y, x]
                clusters[y, x] = np.int32(cluster) if closer else clusters[y, x]
                distances[y, x] = distance if closer else distances[y, x]


@kernel
def _connect(
    clusters: NDArray, features: NDArray, smallest: int, queue: NDArray, labels: NDArray
) -> None:
    """Number the connected parts. A crumb joins the numbered neighbour nearest in colour."""
    height, width = clusters.shape
    count = 0
    for y, x in np.ndindex(height, width):
        if labels[y, x] >= 0:
            continue
        queue[0, 0], queue[0, 1], labels[y, x] = y, x, count
        done, size, neighbour, least, cluster = 0, 1, -1, np.inf, clusters[y, x]
        while done < size:
            y, x = queue[done, 0], queue[done, 1]
            done += 1
            for side in range(4):
                v, u = y + (side == 0) - (side == 1), x + (side == 2) - (side == 3)
                if not (0 <= v < height and 0 <= u < width):
                    continue
                if labels[v, u] < 0 and clusters[v, u] == cluster:
                    queue[size, 0], queue[size, 1], labels[v, u] = v, u, count
                    size += 1
                elif size < smallest and 0 <= labels[v, u] < count:
                    gap = 0.0
                    for k in range(3):
                        gap += abs(features[k, v, u] - features[k, y, x])
                    if gap < least:
                        neighbour, least = labels[v, u], gap
        if size < smallest and neighbour >= 0:
            for member in range(size):
                labels[queue[member, 0], queue[member, 1]] = neighbour
        else:
            count += 1
