"""Randomised search and propagation between two (t, y, x) grids (the paper's section 3.2)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.threads import kernel
from ..descriptors.pyramid import Pyramid
from .distance import squared_distance

NO_MATCH = -1
_WORST = np.int32(2**31 - 1)
_CACHED = 2**19  # bytes
# For each pose, the matrix that takes a (down, across) step in the query to that in its match.
POSED = np.array(
    [
        np.linalg.matrix_power([[0, -1], [1, 0]], turns) * (1, side)
        for turns in range(4)
        for side in (1, -1)
    ]
)


class CellMatches(NamedTuple):
    """For each cell of a query grid, its match in one target pyramid."""

    rows: NDArray[np.int32]  # the target's row, or NO_MATCH
    poses: NDArray[np.uint8]  # 1 if it is mirrored, plus 2 for each quarter turn after that
    errors: NDArray[np.int32]  # squared distances


def search(
    query: NDArray[np.int8],
    target: Pyramid,
    rng: np.random.Generator,
    *,
    samples: int = 40,
    mirror: bool = True,
    turns: bool = False,
    exclusion: float = 0.0,
    sweeps: int = 2,
) -> CellMatches:
    """Each cell tries `samples` random places, then its neighbours' matches.

    A region that covers a share `r` of the target's cells is found with probability
    `1 - exp(-samples * r)`. With `turns`, each quarter turn gets as many. Where the target is the
    query's own pyramid, `exclusion` bars matches closer than that share of its size.
    """
    shape, levels = query.shape[:3], target.levels
    query = query.reshape(-1, query.shape[3])
    rows, errors = np.empty((2, len(query)), np.int32)
    matches = CellMatches(rows, np.empty(len(query), np.uint8), errors)
    turn = np.arange(len(target.mirror)) if target.turn is None else target.turn
    # All array work is in the kernel: each NumPy call here would pass the GIL to and fro.
    _search(
        np.ascontiguousarray(query), target.mirror, turn,
        int(mirror), int(turns), shape, np.ascontiguousarray(target.vectors), levels.shapes,
        levels.starts, levels.places, samples * (4 if turns else 1), sweeps, float(exclusion),
        rng.integers(2**63, dtype=np.uint64), *matches,
    )  # fmt: skip
    return matches


@kernel
def _search(
    query: NDArray,
    mirror: NDArray,
    turn: NDArray,
    mirrors: int,
    turns: int,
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
    poses: NDArray,
    errors: NDArray,
) -> int:
    # One pass in order brings a small target into the cache far sooner than random tries do.
    # Its sum is returned only so that the compiler keeps it.
    warmed = vectors.ravel()[:_CACHED:64].sum()
    frames, height, width = shape
    cells, bits = len(rows), mirrors + 2 * turns
    queries = np.empty(((8 if turns else 2) * cells, len(mirror)), np.int8)  # pose by pose
    for cell in range(cells):
        for k in range(len(mirror)):
            queries[cell, k] = query[cell, k]
        for k in range(len(mirror)):
            queries[cells + cell, k] = query[cell, np.uint32(mirror[k])]
    for row in range(2 * cells, len(queries)):
        for k in range(len(turn)):
            queries[row, k] = queries[row - 2 * cells, np.uint32(turn[k])]
    tries = np.empty(max(samples, 7), np.int64)  # 8 * row + pose
    choices = np.uint64(len(vectors) << bits)
    for sweep in range(-1, sweeps):
        step = -1 if sweep % 2 else 1
        t, y, x = (0, 0, -1) if step == 1 else (frames - 1, height - 1, width)
        for count in range(cells):
            cell, x, found = count if step == 1 else cells - 1 - count, x + step, 0
            if not 0 <= x < width:
                x, y = x - step * width, y + step
                if not 0 <= y < height:
                    y, t = y - step * height, t + step
            if sweep < 0:
                rows[cell], poses[cell], errors[cell] = NO_MATCH, 0, _WORST
                for found in range(1, samples + 1):
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    draw = np.int64((state >> np.uint64(32)) * choices >> np.uint64(32))
                    drawn = draw >> bits
                    tries[found - 1] = 8 * drawn + (draw - (drawn << bits)) * (2 - mirrors)
            else:
                # Three neighbours pass on their match; four small shifts allow for deformation.
                for move in range(7):
                    dt, dy, dx = step * (move == 0), step * (move == 1), step * (move == 2)
                    if not (0 <= t - dt < frames and 0 <= y - dy < height and 0 <= x - dx < width):
                        continue
                    source = np.uint64(cell - (dt * height + dy) * width - dx)
                    if rows[source] == NO_MATCH:
                        continue
                    known, pose = np.uint32(rows[source]), poses[source]
                    dy, dx = dy + (move == 3) - (move == 4), dx + (move == 5) - (move == 6)
                    level, to_t = np.uint16(places[known, 0]), places[known, 1] + dt
                    to_y = places[known, 2] + POSED[pose, 0, 0] * dy + POSED[pose, 0, 1] * dx
                    to_x = places[known, 3] + POSED[pose, 1, 0] * dy + POSED[pose, 1, 1] * dx
                    depth, tall, wide = shapes[level, 0], shapes[level, 1], shapes[level, 2]
                    tries[found] = 8 * (starts[level] + (to_t * tall + to_y) * wide + to_x) + pose
                    found += (
                        min(to_t, to_y, to_x, depth - 1 - to_t, tall - 1 - to_y, wide - 1 - to_x)
                        >= 0
                    )
            # An error and the number of its try share one integer, so `min` needs no branch.
            best = np.int64(errors[cell]) << 32
            for attempt in range(found):
                row = tries[attempt] >> 3
                error = squared_distance(queries, (tries[attempt] & 7) * cells + cell, vectors, row)
                if exclusion > 0 and error < best >> 32:
                    level = places[row, 0]
                    gap_t = (places[row, 1] + 0.5) / shapes[level, 0] - (t + 0.5) / frames
                    gap_y = (places[row, 2] + 0.5) / shapes[level, 1] - (y + 0.5) / height
                    gap_x = (places[row, 3] + 0.5) / shapes[level, 2] - (x + 0.5) / width
                    if gap_t**2 + gap_y**2 + gap_x**2 < exclusion**2:
                        continue
                best = min(best, (np.int64(error) << 32) + attempt + 1)
            chosen = np.int32(best)
            if chosen:
                rows[cell], poses[cell] = tries[chosen - 1] >> 3, tries[chosen - 1] & 7
                errors[cell] = best >> 32
    return warmed
