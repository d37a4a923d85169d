"""Randomised search and propagation between two (t, y, x) grids (the paper's section 3.2)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.threads import inlined, kernel
from ..descriptors.pyramid import Pyramid

NO_MATCH = -1
_WORST = np.int32(2**31 - 1)


class CellMatches(NamedTuple):
    """For each cell of a query grid, its match in one target pyramid."""

    rows: NDArray[np.int32]  # the target's row, or NO_MATCH
    mirrored: NDArray[np.bool_]
    errors: NDArray[np.int32]  # squared distances


def search(
    query: NDArray[np.int8],
    target: Pyramid,
    rng: np.random.Generator,
    *,
    samples: int = 40,
    mirror: bool = True,
    exclusion: float = 0.0,
    sweeps: int = 2,
) -> CellMatches:
    """Each cell tries `samples` random places, then its neighbours' matches.

    A region that covers a share `r` of the target's cells is found with probability
    `1 - exp(-samples * r)`. Where the target is the query's own pyramid, `exclusion` bars
    matches closer than that share of its size.
    """
    shape, levels = query.shape[:3], target.levels
    query = query.reshape(-1, query.shape[3])
    rows, errors = np.empty((2, len(query)), np.int32)
    matches = CellMatches(rows, np.empty(len(query), np.bool_), errors)
    # All array work is in the kernel: each NumPy call here would pass the GIL to and fro.
    _search(
        np.ascontiguousarray(query), target.mirror, 1 + mirror, shape, target.vectors,
        levels.shapes, levels.starts, levels.places, samples, sweeps, exclusion,
        rng.integers(2**63, dtype=np.uint64), *matches,
    )  # fmt: skip
    return matches


@inlined
def _distance(queries: NDArray, version: int, cell: int, vectors: NDArray, row: int) -> np.int32:
    # The casts keep every step in 32 bits, which lets LLVM use multiply-add on short integers.
    total = np.int32(0)
    for k in range(vectors.shape[1]):
        difference = np.int32(np.int32(queries[version, cell, k]) - np.int32(vectors[row, k]))
        total = np.int32(total + np.int32(difference * difference))
    return total


@kernel
def _search(
    query: NDArray,
    mirror: NDArray,
    versions: int,
    shape: tuple[int, int, int],
    vectors: NDArray,
    shapes: NDArray,
    starts: NDArray,
    places: NDArray,
    samples: int,
    sweeps: int,
    exclusion: float,
    state: np.uint64,
    rows: NDArray,
    mirrored: NDArray,
    errors: NDArray,
) -> None:
    frames, height, width = shape
    cells = len(rows)
    queries = np.empty((versions, cells, len(mirror)), np.int8)
    for cell in range(cells):
        rows[cell], mirrored[cell], errors[cell] = NO_MATCH, False, _WORST
        for k in range(len(mirror)):
            queries[-1, cell, k] = query[cell, mirror[k]]
            queries[0, cell, k] = query[cell, k]
    tries = np.empty(max(samples, 7), np.int64)  # 2 * row + mirrored
    choices = np.uint64(len(vectors) * len(queries))
    for sweep in range(-1, sweeps):
        step = -1 if sweep % 2 else 1
        for count in range(cells):
            cell = count if step == 1 else cells - 1 - count
            t, y, x = cell // (height * width), cell // width % height, cell % width
            found = 0
            if sweep < 0:
                for found in range(1, samples + 1):
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    draw = np.int64((state >> np.uint64(32)) * choices >> np.uint64(32))
                    tries[found - 1] = draw if len(queries) == 2 else 2 * draw
            else:
                # Three neighbours pass on their match; four small shifts allow for deformation.
                for move in range(7):
                    dt, dy, dx = step * (move == 0), step * (move == 1), step * (move == 2)
                    source = cell - (dt * height + dy) * width - dx
                    if not (0 <= t - dt < frames and 0 <= y - dy < height and 0 <= x - dx < width):
                        continue
                    if rows[source] == NO_MATCH:
                        continue
                    dy += (move == 3) - (move == 4)
                    dx += (move == 5) - (move == 6)
                    level = places[rows[source], 0]
                    to_t, to_y = places[rows[source], 1] + dt, places[rows[source], 2] + dy
                    to_x = places[rows[source], 3] + (-dx if mirrored[source] else dx)
                    depth, tall, wide = shapes[level, 0], shapes[level, 1], shapes[level, 2]
                    if 0 <= to_t < depth and 0 <= to_y < tall and 0 <= to_x < wide:
                        row = starts[level] + (to_t * tall + to_y) * wide + to_x
                        tries[found] = 2 * row + mirrored[source]
                        found += 1
            best, least = -1, errors[cell]
            for attempt in range(found):
                row = tries[attempt] >> 1
                if exclusion > 0:
                    level = places[row, 0]
                    gap_t = (places[row, 1] + 0.5) / shapes[level, 0] - (t + 0.5) / frames
                    gap_y = (places[row, 2] + 0.5) / shapes[level, 1] - (y + 0.5) / height
                    gap_x = (places[row, 3] + 0.5) / shapes[level, 2] - (x + 0.5) / width
                    if gap_t**2 + gap_y**2 + gap_x**2 < exclusion**2:
                        continue
                error = _distance(queries, tries[attempt] & 1, cell, vectors, row)
                if error < least:
                    best, least = tries[attempt], error
            if best >= 0:
                rows[cell], mirrored[cell], errors[cell] = best >> 1, best & 1, least
