"""The search of one tile, with what has been learnt of the whole image."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ....common.threads import one_blas_thread
from ....images.levels import ends_of
from ....images.sparse_labels import SparseLabels, sparse
from ..engine import affinities, consensus, examples, soup
from ..engine.affinities import Likes
from ..engine.consensus import PixelConsensus
from ..engine.grid import MARGIN, Grid
from ..engine.regions import of_areas
from ..engine.sharing import Map, in_turn
from ..engine.soup import CandidateSoup, Pool
from ..engine.voters import Voters
from ..found import FoundObjects, chosen_objects
from ..table import Ruler
from .layout import Tile, Tiling

_BEYOND = 0.5  # radii. Two tiles may each place an object's centre just inside the other's core
_PEERS, _MOST_COPIES = 256, 16_384


@dataclass(frozen=True)
class Look:
    """A window's soup, its candidates with their last odds, and its votes."""

    soup: CandidateSoup
    pool: Pool
    votes: PixelConsensus | None


@dataclass(frozen=True)
class Search:
    """Each tile is judged by the whole's noise and contrast, or a blank one would have objects."""

    tiling: Tiling
    contrast: tuple[float, float, float]  # see `contrast_of`
    likes: Likes | None = None
    recurrence: bool = False
    voters: Voters | None = None
    peers: Pool | None = None  # some of the sample's objects

    @one_blas_thread()
    def look(self, values: NDArray, each: Map = in_turn) -> Look:
        noise, middle, span = self.contrast
        grid = soup.working_grid(self.tiling.reading.levelled(values), self.tiling.sought)
        grid = replace(grid, noise=noise, middle=middle, span=span)
        own = replace(soup.soup_on(grid, self.tiling.sought, each=each), key=0)
        pool = own.pool
        if self.likes and self.recurrence:
            pool = affinities.affinities(own, self.likes, each=each)
        if not (self.likes and self.voters):
            return Look(own, pool, None)
        votes = consensus.take_consensus(own, pool, self.likes, self.voters, each=each)
        return Look(own, votes.pool, votes)


def contrast_of(grid: Grid) -> tuple[float, float, float]:
    return grid.noise, grid.middle, grid.span


def search_tile(
    values: NDArray,
    tile: Tile,
    search: Search,
    ruler: Ruler,
    marks: tuple[SparseLabels | None, SparseLabels | None],
    each: Map,
) -> FoundObjects:
    """The objects of the tile's core, measured. `marks` are the examples and the false objects."""
    assert search.likes
    tiling, reading, corner = search.tiling, search.tiling.reading, ends_of(tile.window)[0]
    true, false = (None if own is None else reading.marks(own, tile.window) for own in marks)
    true, false = (own if own is not None and own.any() else None for own in (true, false))
    seen = search.look(values, each)
    marked = examples.mark(seen.soup, true, false)
    pool, chosen = (
        _among_peers(seen.pool, search.peers, seen.soup.grid),
        values[..., reading.channels],
    )
    found = chosen_objects(chosen, tiling.sought, seen.soup, pool, marked, true, search.likes)
    del seen, pool
    own = sparse(found.labels)
    own = own.rows(np.argsort(own.numbers))
    placed = {"starts": own.starts + corner, "stops": own.stops + corner}
    own = replace(own, shape=reading.shape, held=reading.held, **placed)
    found = replace(found, labels=own, table=ruler.measure(found.labels, values, corner))
    return found.rows(np.flatnonzero(tiling.depths(tile, own) > -_BEYOND))


def few_peers(chosen: Pool) -> Pool:
    count = min(len(chosen), _PEERS)
    return chosen.take(((np.arange(count) + 0.5) * len(chosen) / max(count, 1)).astype(int))


def _among_peers(pool: Pool, peers: Pool | None, grid: Grid) -> Pool:
    """How good a candidate must be depends on the other objects, and must not change at a seam.

    So those of the sample outnumber the tile's. Each is one pixel of the margin, which is cut off.
    """
    if not peers:
        return pool
    inner = np.zeros(np.subtract(grid.shape, 2 * (MARGIN - 1)), bool)  # so that none grows inwards
    margin = np.flatnonzero(np.pad(inner, MARGIN - 1, constant_values=True))
    rows = np.tile(np.arange(len(peers)), min(len(margin), _MOST_COPIES) // len(peers))
    cues = {name: cue[rows] for name, cue in peers.cues.items()}
    specks = of_areas(margin[: len(rows)], np.ones(len(rows), int))
    return soup.pooled([Pool(specks, cues, peers.odds[rows]), pool])
