"""The user's examples and false objects, as candidates on the working grid."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from . import filters
from .candidates import Basins
from .grid import MARGIN, Grid, unframed
from .marks import points, sections, split_marks
from .regions import choose, of_labels
from .scorer import Weights
from .soup import CandidateSoup, Pool, appraise, pooled

SECTION = 8  # the log odds that a candidate gains if its section is just the one that was drawn


@dataclass(frozen=True)
class Marked:
    """One image's marks: outlined examples, and the flat grid indices of clicks.

    `grown` has the objects of a volume that were outlined on single planes.
    """

    outlined: Pool
    clicks: np.ndarray
    negatives: np.ndarray
    grown: Pool | None = None


def mark(
    soup: CandidateSoup,
    examples: np.ndarray | None = None,
    negatives: np.ndarray | None = None,
    weights: Weights | None = None,
) -> Marked:
    """Bring one image's marks on to its grid.

    Parameters
    ----------
    examples
        Labels of the image's spatial shape; 0 is unknown. A tiny label is a click.
    negatives
        Of the same shape, and not zero on false objects.
    """
    grid, ndim = soup.grid, len(soup.grid.shape)
    shape = unframed(grid.signal).shape
    outlines, clicks = split_marks(examples, ndim)
    outlined = soup.pool.take(np.empty(0, int))
    if examples is not None and len(outlines):
        labels = np.pad(filters.nearest(outlines.paint(examples.shape), shape), MARGIN)
        outlined = _appraised(grid, labels, weights)
    grown = None
    if examples is not None and (flat := sections(examples)):
        grown = pooled([_grown(soup, examples.shape, *one, weights) for one in flat])
        grown = grown.take(choose(grown.regions, grown.odds, -np.inf))  # one may be drawn twice

    def on_grid(places: np.ndarray, marks: np.ndarray | None) -> np.ndarray:
        zoom = 1 if marks is None else np.divide(shape, marks.shape)
        return (((places + 0.5) * zoom).astype(int) + MARGIN) @ grid.steps

    false = on_grid(points(negatives, ndim), negatives)
    return Marked(outlined, on_grid(clicks, examples), false, grown)


def _appraised(grid: Grid, labels: np.ndarray, weights: Weights | None) -> Pool:
    regions = of_labels(labels)
    necks = np.tile(np.array([0, 1], np.float32), (len(regions), 1))
    return appraise(grid, Basins(regions, necks, np.ones(len(regions))), weights)


def _grown(
    soup: CandidateSoup,
    shape: tuple[int, ...],
    axis: int,
    pixels: np.ndarray,
    weights: Weights | None,
) -> Pool:
    """The likely candidate that has this section, or else a rounded body around the section."""
    grid, pool = soup.grid, soup.pool
    places, small = np.array(np.unravel_index(pixels, shape)), unframed(grid.signal).shape
    places = places[:, places[axis] == np.bincount(places[axis]).argmax()]
    held = ((places.T + 0.5) * np.divide(small, shape)).astype(int) + MARGIN
    drawn = np.zeros(np.delete(shape, axis), bool)
    drawn[tuple(np.delete(places, axis, 0))] = True
    drawn = np.pad(filters.nearest(drawn, np.delete(small, axis).tolist()), MARGIN)
    drawn[tuple(np.delete(held[len(held) // 2], axis))] = True
    away = np.abs(np.indices(grid.shape, sparse=True)[axis] - held[0, axis])
    plane, drawn = np.broadcast_to(away == 0, grid.shape), np.expand_dims(drawn, axis)
    shared, cut = (pool.regions.means(own) * pool.regions.areas for own in (plane & drawn, plane))
    fits = np.flatnonzero(shared > drawn.sum() / 2)
    if len(fits):
        ious = shared / (cut + drawn.sum() - shared)
        return pool.take(fits[[(pool.odds + SECTION * ious)[fits].argmax()]])
    depth = ndimage.distance_transform_edt(drawn)
    body = away**2 < depth * (2 * depth.max() - depth)
    return _appraised(grid, np.pad(unframed(body), MARGIN), weights)


def given(soup: CandidateSoup, marked: Marked) -> Pool:
    """The outlined examples, and the candidates that were clicked or grown."""
    clicked = soup.pool.take(under(soup.pool, marked.clicks))
    return pooled([marked.outlined, clicked, *filter(None, [marked.grown])])


def under(pool: Pool, pixels: np.ndarray) -> np.ndarray:
    """The best candidate at each pixel that has one."""
    holders = [pool.regions.holding(pixel) for pixel in pixels]
    return np.unique([held[pool.odds[held].argmax()] for held in holders if len(held)]).astype(int)
