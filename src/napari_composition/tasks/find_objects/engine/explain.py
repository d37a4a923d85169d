"""Why an object was chosen, and pictures of the stages."""

from collections.abc import Sequence

import numpy as np

from . import filters
from .affinities import Likes, squared_distances, traits
from .grid import unframed
from .soup import CandidateSoup, Pool


def most_alike(
    chosen: Sequence[Pool], likes: Likes, image: int, label: int, count: int = 8
) -> list[tuple[int, int, float]]:
    """The objects most like one, in any image, as (image, label, distance), nearest first.

    Parameters
    ----------
    chosen
        What `select` gave for each image.
    """
    owners = [(i, index + 1) for i, pool in enumerate(chosen) for index in range(len(pool))]
    rows, own = (
        np.concatenate([traits(pool) for pool in chosen]) / likes.scale,
        owners.index((image, label)),
    )
    distances = np.sqrt(squared_distances(rows[own, None], rows)[0])
    order = np.argsort(distances, kind="stable")
    return [(*owners[other], float(distances[other])) for other in order[order != own][:count]]


def rivals(soup: CandidateSoup, pool: Pool, chosen: Pool, label: int, count: int = 8) -> Pool:
    """The other candidates of `pool` that claim much of an object, best first."""
    own = chosen.regions.take(np.array([label - 1]))
    area, areas = own.areas[0], pool.regions.areas
    shared = np.round(pool.regions.means(own.paint(soup.grid.shape)) * areas)
    others = np.flatnonzero(
        (shared > 0.3 * np.minimum(areas, area)) & (shared < np.maximum(areas, area))
    )
    return pool.take(others[np.argsort(-pool.odds[others], kind="stable")[:count]])


def chance_map(soup: CandidateSoup, pool: Pool) -> np.ndarray:
    """On the grid, the chance of the best candidate at each pixel."""
    return pool.regions.best(pool.chances, soup.grid.shape)


def outline_map(soup: CandidateSoup, pool: Pool) -> np.ndarray:
    """On the grid, the chance of the best candidate whose outline passes each pixel."""
    plane, inside = (
        np.zeros(soup.grid.signal.size, np.float32),
        np.zeros(soup.grid.signal.size, bool),
    )
    sides = np.append(soup.grid.steps, -soup.grid.steps)[:, None]
    for index, chance in enumerate(pool.chances):
        pixels = pool.regions[index]
        inside[pixels] = True
        rim = pixels[~inside[pixels + sides].all(0)]
        plane[rim], inside[pixels] = np.maximum(plane[rim], chance), False
    return plane.reshape(soup.grid.shape)


def at_full_size(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A map or labels on the grid, at the image's spatial shape."""
    return filters.nearest(unframed(plane), shape)
