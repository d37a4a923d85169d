"""The stage that spreads the tiles of all images over threads or machines."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

from ...common.lazy import Lazy
from ...execution.job import Job
from ...execution.memory import fitting
from ...execution.spool import SpooledList
from ...images.item import Collection
from ...images.sparse_labels import sparse
from .comparing import Compared, Polled, Soups, final_pools
from .engine import objects
from .engine.sharing import in_turn
from .found import FoundObjects
from .inputs import ImageMarks, Region, region_of
from .settings import Likeness, TileSize
from .sizes import Sizings, Surveyed, idle_threads
from .table import Ruler
from .tiling.layout import Tiling
from .tiling.overview import overview_of
from .tiling.search import Search, contrast_of, few_peers, search_tile
from .tiling.stitching import stitched

_LEAST_PIXELS = 10_000  # in a tile


class Searched(Lazy[FoundObjects | None]):
    """For each image that went through tiles, its objects and its `searches`. Else None."""

    def __init__(self, found: Sequence, searches: dict[int, Search]) -> None:
        fetch = lru_cache(1)(found.__getitem__)
        super().__init__(lambda index: fetch(index) if index in searches else None, len(found))
        self.searches = searches


def search_tiles(
    job: Job,
    settings: TileSize,
    images: Collection,
    surveyed: Surveyed,
    sizings: Sizings,
    soups: Soups,
    likeness: Likeness,
    compared: Compared,
    polled: Polled | None,
    shown: ImageMarks,
    rejected: ImageMarks,
    region: Region,
) -> Searched:
    pixels, searches = settings.megapixels and max(settings.megapixels * 1e6, _LEAST_PIXELS), {}
    for at, item in enumerate(images):
        tiling = soups.tilings[at]
        if tiling is None and (region or 0 < pixels < math.prod(item.shape)):
            overview = overview_of(item, surveyed.channels[at], idle_threads(job))
            tiling = Tiling.of(item, surveyed.channels[at], overview, sizings[at])
        if tiling:
            learnt = compared.likes, likeness.recurrence, polled.voters if polled else None
            soup, pool = soups[at], final_pools(compared, polled)[at]
            peers = objects.select(soup, pool, compared.likes, compared.marks[at])
            searches[at] = Search(tiling, contrast_of(soup.grid), *learnt, few_peers(peers))
    found: SpooledList[FoundObjects] = SpooledList(len(images))
    if not searches:
        return Searched(found, searches)

    tiles = {
        at: own.tiling.tiles(region_of(images[at], region), pixels) for at, own in searches.items()
    }
    rulers = {at: Ruler.of(images[at], own.tiling.reading.held) for at, own in searches.items()}
    marks = {
        at: tuple(None if own is None else sparse(own.labels) for own in (shown[at], rejected[at]))
        for at in searches
    }
    todo = [(at, number) for at in tiles for number in range(len(tiles[at]))]
    listed = [tiles[at][number] for at, number in todo]

    def read(index: int) -> object:
        at = todo[index][0]
        return searches[at].tiling.reading.read(images[at], listed[index].window)

    # A worker gets whole tiles, and has as many of those at a time as it has threads.
    work = partial(search_tile, each=in_turn if job.watcher.executor else idle_threads(job))
    columns = ([own[at] for at, _ in todo] for own in (searches, rulers, marks))
    most = max(searches[at].tiling.working_bytes(tile) for at in tiles for tile in tiles[at])
    finished = job.each(work, Lazy(read, len(todo)), listed, *columns, at_once=fitting(most))
    parts: dict[int, dict[int, FoundObjects]] = {at: {} for at in tiles}
    for done, (index, part) in enumerate(finished, 1):
        at, number = todo[index]
        parts[at][number], job.title = part, f"Tiles: {done:,} of {len(todo):,}"
        if len(parts[at]) == len(tiles[at]):
            own, tiling = [part for _, part in sorted(parts.pop(at).items())], searches[at].tiling
            window = partial(tiling.reading.read, images[at])
            found.store(at, stitched(tiling, tiles[at], own, rulers[at], window))
    return Searched(found, searches)
