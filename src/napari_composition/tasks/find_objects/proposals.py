"""Candidates from SAM 2, which join those that the votes outline and are weighed like them."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...descriptors.networks import Network
from ...execution.job import Job
from ...images.item import Collection, Item
from ...images.pixels import resize, to_rgb8
from ...pipeline.views import View
from ...segmentation.clicks.closeup import part_at
from ...segmentation.layers import candidates_layer
from ...segmentation.proposals import sam2
from ...segmentation.proposals.embeddings import network_for
from ...segmentation.settings import Proposals
from .engine.candidates import LARGEST, Basins
from .engine.grid import MARGIN, RADIUS, ball_area, unframed
from .engine.regions import choose, of_areas
from .engine.soup import CandidateSoup
from .inputs import Region
from .settings import FindObjectsSettings
from .sizes import Surveyed, spread
from .table import values_of

# A window has one pixel of the working grid for each cell of SAM's, whatever the objects' size.
_WINDOW, _OVERLAP = sam2.GRID[0], 24
_ZOOM = sam2.SIDE // _WINDOW
_ASKED, _LEAST_QUALITY, _LEAST_AREA = -2.5, 0.5, 8  # the first is in log odds
_UNCUT, _REPEATS = (0.0, 1.0), 3.0  # what stands for the cues that only our own candidates have


def check(images: Collection, region: Region, settings: FindObjectsSettings) -> None:
    if settings.proposals.kind == "none":
        return
    if not settings.consensus.vote:
        raise InputError("The votes weigh SAM 2's proposals, so turn consensus.vote on.")
    if (
        region
        or settings.tiles.megapixels
        or any(item.is_volume or item.is_tiled for item in images)
    ):
        raise InputError(
            "SAM 2 takes no volumes, regions or images in tiles. Set proposals.kind to none."
        )


def propose(
    job: Job, settings: Proposals, images: Collection, surveyed: Surveyed, soups: Sequence
) -> Sequence[Basins] | None:
    if not (sam := network_for(settings)):
        return None
    with sam.loaded(job):
        return spread(job, partial(_proposed, sam, job), images, surveyed.channels, soups)


def show(soups: Sequence[CandidateSoup], proposed: Sequence[Basins] | None) -> list[View]:
    if proposed is None:
        return []

    def draw(index: int) -> NDArray:
        regions = proposed[index].regions
        return unframed(regions.take(np.argsort(regions.areas)).paint(soups[index].grid.shape))

    return [candidates_layer(draw)]


def _proposed(
    sam: Network, job: Job, item: Item, channels: list[int], soup: CandidateSoup
) -> Basins:
    """SAM is asked for the middle of each of our own candidates that has a chance."""
    shape, pool = np.array(unframed(soup.grid.signal).shape), soup.pool
    asked = pool.regions.take(choose(pool.regions, pool.odds, _ASKED))
    centres = asked.centres(soup.grid.shape).round().astype(int) - MARGIN
    values = values_of(item)[..., channels]
    rgb = to_rgb8(values if len(channels) > 1 else values[..., 0], is_rgb=len(channels) == 3)
    rgb = resize(rgb, tuple(_ZOOM * shape))
    corners = np.array(list(product(*map(_starts, shape))))
    nearest = np.abs(centres[:, None] - corners - _WINDOW / 2).max(2).argmin(1)
    regions = []
    for number in np.unique(nearest):
        job.check()
        corner, cells = corners[number], centres[nearest == number] - corners[number]
        part = rgb[_ZOOM * corner[0] :, _ZOOM * corner[1] :][: sam2.SIDE, : sam2.SIDE]
        part = np.pad(part, [(0, sam2.SIDE - side) for side in part.shape[:2]] + [(0, 0)], "median")
        prompts = [[sam2.point_at(cell, sam2.GRID)] for cell in cells]
        stored, qualities = sam2.answers(sam, sam2.embed(sam, part), prompts)
        masks = stored[..., : shape[0], : shape[1]] > 0
        for at, answer in np.argwhere(qualities > _LEAST_QUALITY):
            mask, cell = masks[at, answer], tuple(cells[at].tolist())
            if mask[cell]:
                pixels = np.argwhere(part_at(mask, cell)) + corner + MARGIN
                regions.append(np.ravel_multi_index(tuple(pixels.T), soup.grid.shape))
    most = LARGEST * ball_area(RADIUS, 2)
    regions = [each for each in regions if _LEAST_AREA <= len(each) <= most]
    found = of_areas(
        np.concatenate([np.zeros(0, int), *regions]), np.array(list(map(len, regions)))
    )
    return Basins(
        found, np.full((len(found), 2), _UNCUT, np.float32), np.full(len(found), _REPEATS)
    )


def _starts(side: int) -> list[int]:
    """Of the windows along one axis."""
    spare = max(side - _WINDOW, 0)
    return np.linspace(0, spare, 1 + -(-spare // (_WINDOW - _OVERLAP))).astype(int).tolist()
