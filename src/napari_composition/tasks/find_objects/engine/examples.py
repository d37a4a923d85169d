"""The user's examples and false objects, as candidates on the working grid."""

from dataclasses import dataclass

import numpy as np

from . import filters
from .candidates import Basins
from .grid import MARGIN, unframed
from .marks import points, split_marks
from .regions import of_labels
from .scorer import Weights
from .soup import CandidateSoup, Pool, appraise, pooled


@dataclass(frozen=True)
class Marked:
    """One image's marks: outlined examples, and the flat grid indices of clicks."""

    outlined: Pool
    clicks: np.ndarray
    negatives: np.ndarray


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
        regions = of_labels(np.pad(filters.nearest(outlines.paint(examples.shape), shape), MARGIN))
        necks = np.tile(np.array([0, 1], np.float32), (len(regions), 1))
        outlined = appraise(grid, Basins(regions, necks, np.ones(len(regions))), weights)

    def on_grid(places: np.ndarray, marks: np.ndarray | None) -> np.ndarray:
        zoom = 1 if marks is None else np.divide(shape, marks.shape)
        return (((places + 0.5) * zoom).astype(int) + MARGIN) @ grid.steps

    return Marked(outlined, on_grid(clicks, examples), on_grid(points(negatives, ndim), negatives))


def given(soup: CandidateSoup, marked: Marked) -> Pool:
    """The outlined examples, and the candidates that were clicked."""
    return pooled([marked.outlined, soup.pool.take(under(soup.pool, marked.clicks))])


def under(pool: Pool, pixels: np.ndarray) -> np.ndarray:
    """The best candidate at each pixel that has one."""
    holders = [pool.regions.holding(pixel) for pixel in pixels]
    return np.unique([held[pool.odds[held].argmax()] for held in holders if len(held)]).astype(int)
