"""Stage 4: the surest objects and the examples vote on every pixel, and mend the soup."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from .affinities import Likes, recurrence_cues
from .candidates import Relief, cut, relief
from .cues import Cues
from .grid import RADIUS, Grid
from .measures import measure
from .regions import PixelRegions
from .scorer import Weights, fitted, log_odds
from .sharing import Map, in_turn
from .soup import CandidateSoup, Pool, appraise, pooled
from .voters import Voters, vote, voted_relief


@dataclass(frozen=True)
class PixelConsensus:
    """On the grid: each pixel's chance of being inside an object, and how near its middle it is."""

    inside: np.ndarray
    middle: np.ndarray
    pool: Pool


def take_consensus(
    soup: CandidateSoup,
    pool: Pool,
    likes: Likes,
    voters: Voters,
    weights: Weights | None = None,
    each: Map = in_turn,
) -> PixelConsensus:
    """Vote on each pixel, add the candidates that the votes outline, and weigh all of them again.

    Parameters
    ----------
    pool
        The soup's candidates with their affinities.
    """
    grid = soup.grid
    inside, middle = vote(grid, voters, each)
    kept = soup.pool.take(np.flatnonzero((pool.odds > -2.7) | (pool.regions.means(inside) > 0.6)))
    outlined = cut(grid.shape, _reliefs(grid, inside, middle), each)
    both = pooled([kept, appraise(grid, outlined, weights, each)])
    cues = (
        both.cues
        | recurrence_cues(soup, both, likes, each)
        | _vote_cues(grid, both.regions, inside, middle, each)
    )
    cues["voted"] = (np.arange(len(both)) >= len(kept)).astype(np.float32)
    weights, kind = weights or fitted(), "guided " if len(likes.examples) else ""
    cues["recurrence"] = log_odds(weights[f"{kind}recurrence"], cues)
    if kind:
        cues["distrust"] = np.full(len(both), 1 - voters.trust, np.float32)
    odds = log_odds(weights[f"{kind}consensus"], cues)
    return PixelConsensus(
        inside.astype(np.float16), middle.astype(np.float16), Pool(both.regions, cues, odds)
    )


def _reliefs(grid: Grid, inside: np.ndarray, middle: np.ndarray) -> Iterator[Relief]:
    for level in (0.5, 0.25):
        yield partial(voted_relief, grid, inside, middle, level)
    yield partial(relief, grid, inside, 0.6, fill=True)


def _vote_cues(
    grid: Grid, regions: PixelRegions, inside: np.ndarray, middle: np.ndarray, each: Map
) -> Cues:
    m = measure(grid, regions, middle, each)
    top = m["top"] + 0.05
    return {
        "inside": regions.means(inside),
        "middle": m["mean"],
        "middle at the core": m["core"],
        "middle at the core, of the top": m["core"] / top,
        "middle at the outline": m["edge"] / top,
        "middle outside": m["outer"] / top,
        "middle's unevenness": m["edge_deviation"] / top,
        "middle's alignment": m["alignment"],
        "middle's flux": m["flux"] * RADIUS / top,
        "middle's weak share": m["weak"],
    }
