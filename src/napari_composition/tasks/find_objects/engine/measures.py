"""Raw measures of regions: their shape, their inside, and what happens across their outline."""

import numpy as np

from ....common.threads import inlined, kernel
from . import filters
from .grid import Grid
from .regions import PixelRegions, neighbourhood
from .sharing import Map, in_turn

SHAPE = ("ellipse", "elongation", "perimeter", "border", "dents")
INSIDE = ("mean", "deviation", "slope", "core", "top")
OUTLINE = (
    "edge", "outer", "outer_deviation", "flux", "flux_deviation", "strength", "alignment",
    "squareness", "weak", "open", "leak", "outer_slope", "inner_slope",
)  # fmt: skip
NAMES = SHAPE + INSIDE + OUTLINE
BLOCK = 2048  # regions that one thread measures at a time


def measure(
    grid: Grid, regions: PixelRegions, plane: np.ndarray, each: Map = in_turn
) -> dict[str, np.ndarray]:
    """Each of `NAMES` for each region, on a plane of the grid."""
    slopes = filters.gradient(plane)
    # One pixel's values lie together, so that an outline costs few trips to memory.
    table = np.stack([plane, filters.magnitude(slopes), *slopes], -1).reshape(plane.size, -1)
    moves, steps = neighbourhood(plane.ndim), grid.steps
    pulls = (moves / np.square(moves).sum(1, keepdims=True)).astype(np.float32)
    seen, around = grid.seen.reshape(-1), moves @ steps

    def block(first: int) -> np.ndarray:
        starts = regions.starts[first : first + BLOCK + 1]
        return _measure(regions.pixels, starts, table, seen, tuple(steps), around, pulls)

    rows = np.concatenate(each(block, range(0, len(regions) + 1, BLOCK)))
    return dict(zip(NAMES, rows.T, strict=True))


@inlined
def _ellipse(
    own: np.ndarray, steps: tuple[int, ...], places: np.ndarray, reach: np.ndarray
) -> tuple[float, float]:
    """The share of a region inside the ellipse of its moments and area, and its elongation.

    Each pixel's squared distance from the centre, where the ellipse is at 1, goes into `reach`.
    """
    ndim, area = len(steps), len(own)
    for at in range(area):
        rest = np.int64(own[at])
        for axis in range(ndim):
            place = int((rest + 0.5) * (1 / steps[axis]))
            places[axis, at], rest = place, rest - place * steps[axis]
        reach[at] = 0
    # Gram-Schmidt whitens the coordinates, and gives the determinant of their covariance.
    trace, determinant = 0.0, 1.0
    for axis in range(ndim):
        row, total, spread = places[axis], 0.0, 0.0
        for at in range(area):
            total += row[at]
        for at in range(area):
            row[at] -= total / area
            spread += row[at] * row[at]
        trace += spread / area + 1 / 12
        for earlier in range(axis):
            shared = 0.0
            for at in range(area):
                shared += row[at] * places[earlier, at]
            shared /= area
            spread -= shared * shared * area
            for at in range(area):
                row[at] -= shared * places[earlier, at]
        variance = max(spread, 0) / area + 1 / 12
        determinant *= variance
        scale = 1 / np.sqrt(variance)
        for at in range(area):
            row[at] *= scale
            reach[at] += row[at] * row[at]
    ball = np.pi if ndim == 2 else 4 * np.pi / 3
    limit, within = (ball * np.sqrt(determinant) / area) ** (2 / ndim), 0
    for at in range(area):
        reach[at] *= limit
        within += reach[at] <= 1
    return within / area, np.log(trace / ndim / determinant ** (1 / ndim))


@kernel
def _measure(
    pixels: np.ndarray,
    starts: np.ndarray,
    table: np.ndarray,
    seen: np.ndarray,
    steps: tuple[int, ...],
    around: np.ndarray,
    pulls: np.ndarray,
) -> np.ndarray:
    ndim, count, most = len(steps), len(starts) - 1, 1
    for region in range(count):
        most = max(most, starts[region + 1] - starts[region])
    rows, member = np.zeros((count, len(NAMES)), np.float32), np.zeros(len(seen), np.uint8)
    places, reach = np.empty((ndim, most)), np.empty(most)
    normal, rim = np.empty(ndim, np.float32), np.empty((most, 8), np.float32)
    for region in range(count):
        own, row = pixels[starts[region] : starts[region + 1]], rows[region]
        row[0], row[1] = _ellipse(own, steps, places, reach)
        for pixel in own:
            member[pixel] = 1
        total = squares = slope = core = 0.0
        cores = inner = outline = length = border = dents = 0
        top = table[own[0], 0]
        for at, pixel in enumerate(own):
            value, sides, visible = table[pixel, 0], 0, 0
            total, squares, top = total + value, squares + value * value, max(top, value)
            if reach[at] < 0.2:
                core, cores = core + value, cores + 1
            for step in steps:
                sides += member[np.uint64(pixel - step)] + member[np.uint64(pixel + step)]
            if sides == 2 * ndim:
                slope, inner = slope + table[pixel, 1], inner + 1
                continue
            for step in steps:
                visible += seen[pixel - step] and seen[pixel + step]
            if visible < ndim:
                border += 1
                continue
            dents, outline = dents + (reach[at] < 0.5), outline + 1
            # A part of a long outline says as much.
            if len(own) > 40 and (outline % 4 > 1 if ndim == 2 else outline % 5):
                continue
            norm = np.float32(1e-6)
            for axis in range(ndim):
                pull = np.float32(0)
                for move in range(len(around)):
                    pull -= pulls[move, axis] * np.float32(member[np.uint64(pixel + around[move])])
                normal[axis], norm = pull, norm + pull * pull
            norm, one, two = 1 / np.sqrt(norm), 0, 0
            for axis in range(ndim):
                normal[axis] *= norm
                one += (int(normal[axis] + 2.5) - 2) * steps[axis]
                two += (int(2.4 * normal[axis] + 3.5) - 3) * steps[axis]
            flux = 0.0  # the outline runs between this pixel and the next one out
            for axis in range(ndim):
                flux -= normal[axis] * (table[pixel, 2 + axis] + table[pixel + one, 2 + axis]) / 2
            rim[length, 0], rim[length, 1] = flux, (table[pixel, 1] + table[pixel + one, 1]) / 2
            rim[length, 2], rim[length, 3] = (
                (value + table[pixel + one, 0]) / 2,
                table[pixel + two, 0],
            )
            rim[length, 4], rim[length, 5] = table[pixel + two, 1], table[pixel - one, 1]
            rim[length, 6] = table[pixel - two, 0]
            length += 1
        for pixel in own:
            member[pixel] = 0
        mean = total / len(own)
        row[2], row[3], row[4] = (
            outline + border,
            border / (outline + border),
            dents / max(outline, 1),
        )
        row[5], row[6] = mean, np.sqrt(max(squares / len(own) - mean * mean, 0))
        row[7], row[8], row[9] = slope / max(inner, 1), core / cores if cores else mean, top
        _outline(rim[:length], mean, row[len(SHAPE) + len(INSIDE) :])
    return rows


@inlined
def _outline(rim: np.ndarray, mean: float, row: np.ndarray) -> None:
    """Sum up the samples along an outline, in the order of `OUTLINE`."""
    share = 1 / max(len(rim), 1)
    flux = strength = edge = outer = 0.0
    for at in range(len(rim)):
        flux, strength = flux + rim[at, 0] * share, strength + rim[at, 1] * share
        edge, outer = edge + rim[at, 2] * share, outer + rim[at, 3] * share
    row[0], row[1], row[3], row[5] = edge, outer, flux, strength
    for at in range(len(rim)):
        cosine = rim[at, 0] / (rim[at, 1] + 1e-9)
        row[2] += (rim[at, 3] - outer) ** 2 * share
        row[4] += (rim[at, 0] - flux) ** 2 * share
        row[6] += cosine * share
        row[7] += cosine * cosine * share
        row[8] += (rim[at, 0] < 0.3 * strength) * share
        row[9] += (rim[at, 1] < 0.4 * strength) * share
        row[10] += (rim[at, 3] > (mean + rim[at, 6]) / 2 - 0.15 * (mean - outer)) * share
        row[11] += rim[at, 4] * share
        row[12] += rim[at, 5] * share
    row[2], row[4] = np.sqrt(row[2]), np.sqrt(row[4])
