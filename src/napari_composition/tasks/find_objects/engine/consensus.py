"""Stage 4: the surest objects and the examples vote on every pixel, and mend the soup."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ....common.threads import kernel
from .affinities import TRUSTED, Likes, recurrence_cues
from .candidates import Basins, Relief, cut, relief
from .cues import Cues
from .grid import Grid
from .measures import measure
from .regions import PixelRegions
from .scorer import Scorer, Weights, fitted, log_odds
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
    proposed: Basins | None = None,
) -> PixelConsensus:
    """Vote on each pixel, add the candidates that the votes outline, and weigh all of them again.

    Parameters
    ----------
    pool
        The soup's candidates with their affinities.
    proposed
        Further candidates, such as a network's.
    """
    grid = soup.grid
    inside, middle, *ways = vote(grid, voters, each)
    kept = soup.pool.take(np.flatnonzero((pool.odds > -2.7) | (pool.regions.means(inside) > 0.6)))
    outlined = cut(grid.shape, _reliefs(grid, inside, middle), each)
    added = [outlined, proposed] if proposed and len(proposed.regions) else [outlined]
    both = pooled([kept, *(appraise(grid, own, weights, each) for own in added)])
    cues = (
        both.cues
        | recurrence_cues(soup, both, likes, each)
        | _vote_cues(grid, both.regions, inside, middle, each)
        | {"aim": _aim(grid, both.regions, ways)}
    )
    cues["voted"] = (np.arange(len(both)) >= len(kept)).astype(np.float32)
    weights, kind = weights or fitted(), "guided " if len(likes.examples) else ""
    cues["recurrence"] = log_odds(weights[f"{kind}recurrence"], cues)
    odds = consensus_odds(weights[f"{kind}consensus"], cues, voters.trust, len(grid.shape))
    return PixelConsensus(
        inside.astype(np.float16), middle.astype(np.float16), Pool(both.regions, cues, odds)
    )


def consensus_odds(scorer: Scorer, cues: Cues, trust: float, ndim: int) -> np.ndarray:
    odds = log_odds(scorer, cues)
    if trust < TRUSTED:  # where the examples' own contours fail, so do those of their likes
        return odds + np.where(cues["voted"], 1 - trust, -10).astype(np.float32)
    # Only the contours' scorer was fitted on volumes.
    return odds if ndim == 2 else (odds + cues["contour"]) / 2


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
        "middle at the outline": m["edge"] / top,
        "middle outside": m["outer"] / top,
        "middle's flux": m["flux"] * grid.radius / top,
    }


def _aim(grid: Grid, regions: PixelRegions, ways: list[np.ndarray]) -> np.ndarray:
    """How well a candidate's pixels point to its own centre. Those of a pair point to two."""
    table = np.stack(ways, -1).reshape(-1, len(ways)) * np.float32(grid.radius)
    centres = regions.centres(grid.shape)
    true, voted, shared = _products(regions.pixels, regions.starts, centres, grid.steps, table).T
    return shared / np.sqrt((true + 0.5) * (voted + 0.1))


@kernel
def _products(
    pixels: np.ndarray, starts: np.ndarray, centres: np.ndarray, steps: np.ndarray, ways: np.ndarray
) -> np.ndarray:
    """The mean squares of the true and of the voted ways to each centre, and their mean product."""
    means = np.zeros((len(centres), 3), np.float32)
    for region, centre in enumerate(centres):
        own = pixels[starts[region] : starts[region + 1]]
        trues = votes = shared = 0.0
        for axis, step in enumerate(steps):
            above = steps[axis - 1] if axis else len(ways)
            per_step, per_above = 1 / step, 1 / above
            for pixel in own:
                rest = pixel + 0.5 - above * int((pixel + 0.5) * per_above)
                true, voted = centre[axis] - int(rest * per_step), ways[pixel, axis]
                trues, votes, shared = trues + true**2, votes + voted**2, shared + true * voted
        for column, total in enumerate((trues, votes, shared)):
            means[region, column] = total / len(own)
    return means
