"""Candidates for objects: the parts of a few maps at a few levels, whole and cut at their necks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from . import filters, watershed
from .grid import Grid, ball_area, grid_radius
from .regions import PixelRegions, axis_steps, gather, join, neighbourhood
from .sharing import Map, in_turn

SMALLEST = 0.3  # in typical radii
LARGEST = 12.25  # in typical areas
Relief = Callable[[], np.ndarray]  # made only when it is cut, on the thread that cuts it


@dataclass(frozen=True)
class Basins:
    """PixelRegions, with the necks that they were cut at and hold, and how often each turned up."""

    regions: PixelRegions
    necks: np.ndarray
    repeats: np.ndarray

    def take(self, indices: np.ndarray) -> "Basins":
        return Basins(self.regions.take(indices), self.necks[indices], self.repeats[indices])


def local_range(plane: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest value nearby, and how far the highest lies above it."""
    low = filters.box_mean(filters.erode(plane, reach), reach // 2)
    return low, filters.box_mean(filters.dilate(plane, reach), reach // 2) - low


def levelled(plane: np.ndarray, reach: int, noise: float) -> np.ndarray:
    """From 0 at the local background to 1 at the local top, so dim objects equal bright ones."""
    low, span = local_range(plane, reach)
    return (plane - low - noise) / np.maximum(span, 8 * noise)


def relief(
    grid: Grid, plane: np.ndarray, level: float, fill: bool, lean: float = 0.5
) -> np.ndarray:
    """The depth inside the parts above a level. It leans on the plane, to cut along valleys."""
    mask = ((plane > level) & grid.seen).reshape(-1)
    if fill:
        mask = watershed.fill_holes(mask, grid.steps, ball_area(grid.radius, plane.ndim))
    height = watershed.depth(mask, grid.steps)
    height *= np.maximum(plane.reshape(-1) * lean + (1 - lean), 0.1)
    return height


def reliefs(grid: Grid) -> Iterator[Relief]:
    """Every relief whose basins go into the soup, the most fruitful first."""
    near = levelled(grid.signal, round(0.7 * grid.radius), grid.noise)
    yield partial(relief, grid, near, 0.5, fill=True)
    yield partial(relief, grid, near, 0.3, fill=False, lean=0.9)
    wide = levelled(grid.signal, round(2 * grid.radius), grid.noise)
    for level in (0.35, 0.6, 0.17):
        yield partial(relief, grid, wide, level, fill=True)
    yield lambda: relief(grid, band(grid, 1, grid.radius), 0.2, fill=True)
    yield lambda: relief(grid, band(grid, 0.6, 1.7), 0, fill=False)
    if grid.signal.ndim == 2:
        yield from enclosures(grid)
    else:  # edges are too blurred along the depth to enclose anything
        yield lambda: deepened(grid, relief(grid, band(grid, 0.6, 1.7), 0, fill=False))
        yield lambda: deepened(grid, relief(grid, near, 0.5, fill=False, lean=0.9))


def deepened(grid: Grid, height: np.ndarray) -> np.ndarray:
    """The same basins with a fringe, for objects that are meant to include their blur."""
    height = height.reshape(grid.shape)
    fringe = filters.blur((height > 0).astype(np.float32), 0.7) > 0.12
    return np.maximum(height, 0.01 * filters.blur(height, 0.7) * (fringe & grid.seen))


def band(grid: Grid, fine: float, coarse: float) -> np.ndarray:
    """What stands out between two scales, as a share of the most that does nearby."""
    detail = filters.blur(grid.signal, fine) - filters.blur(grid.signal, coarse) - grid.noise
    return detail / np.maximum(filters.box_mean(filters.dilate(detail, 4), 2), 3 * grid.noise)


def enclosures(grid: Grid) -> list[Relief]:
    """The calm parts between edges, whatever their brightness."""
    edges = filters.magnitude(filters.gradient(grid.signal))
    usual = filters.blur(edges, 2.5)
    busy = grid.seen & (filters.dilate(usual, 4) > 1.5 * grid.noise)

    def enclosed(level: float) -> np.ndarray:
        calm = (edges < level * (usual + grid.noise / 2)) & busy
        calm = watershed.fill_holes(calm.reshape(-1), grid.steps, 10.0)
        height = watershed.depth(calm, grid.steps).reshape(grid.shape)
        # Each part takes its half of the edge too.
        return np.maximum(height, 0.01 * filters.dilate(height, 1) * grid.seen)

    return [partial(enclosed, level) for level in (0.8, 1.1)]


def cut(shape: tuple[int, ...], heights: Iterable[Relief], each: Map = in_turn) -> Basins:
    """The pieces of all reliefs. Of those with the same place and size, the first is kept."""
    ndim, steps = len(shape), axis_steps(shape)
    typical = ball_area(grid_radius(ndim), ndim)
    least, most = SMALLEST**ndim * typical, LARGEST * typical
    around = neighbourhood(ndim) @ steps

    def pieces(height: Relief) -> tuple[PixelRegions, np.ndarray]:
        pixels, firsts, areas, cuts = watershed.pieces(height().reshape(-1), steps, around, least)
        # A row of objects with clear necks between them is not worth measuring.
        kept = (areas >= least / 3) & (areas <= most) & ((cuts[:, 1] > 0.55) | (cuts[:, 0] == 0))
        return gather(pixels, firsts[kept], (firsts + areas)[kept]), cuts[kept]

    parts, necks = zip(*each(pieces, list(heights)), strict=True)
    regions = join(parts)
    radii = regions.areas ** (1 / ndim)
    sizes = np.round(np.log(radii) / 0.1)
    cells = 0.15 * np.exp(0.1 * sizes)
    places = np.round(regions.centres(shape) / cells[:, None])
    keys = np.column_stack([sizes, places]).astype(np.int64) @ (1 << 16) ** np.arange(ndim + 1)
    _, kept, repeats = np.unique(keys, return_index=True, return_counts=True)
    return Basins(regions.take(kept), np.concatenate(necks)[kept], repeats)
