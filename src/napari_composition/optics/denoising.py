"""Blind denoising of arrays: evens and whitens the noise, filters groups, and keeps the means."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.pixels import resize
from .blemishes import blank_areas, mend_hot_pixels, mirror_into
from .group_filters import LIKES
from .groups import alikeness
from .likes import SIDE
from .neighbours import Neighbours
from .noise import Band, Noise, measure_noise
from .passes import Whitening, estimate, padded
from .patches import Floats
from .photometry import give_back

MARGIN = 16  # round a tile
_TILE_PIXELS = 3_000_000  # in all planes and channels of a tile

Box = tuple[slice, slice]


class Tile(NamedTuple):
    """A part of an image, that part with its margin, and the first within the second."""

    own: Box
    padded: Box
    inner: Box


class Cleaned(NamedTuple):
    planes: NDArray
    recurrence: Floats  # how well each patch recurs
    is_hot: NDArray[np.bool_]  # the pixels that were replaced


def denoised(
    image: NDArray,
    noise: Noise | None = None,
    *,
    strength: float = 1.0,
    check: Callable[[], None] = lambda: None,
) -> NDArray:
    """An (H, W) or (H, W, C) array without its noise, as floats in its own units.

    The noise is measured, unless `measure_noise` has done so already, as for a larger image of
    which this is a part. It takes one or two seconds for each megapixel, on this thread.
    """
    pixels = np.atleast_3d(image)
    result = pixels.astype(np.result_type(pixels, np.float32))
    for band in measure_noise([pixels]) if noise is None else noise:
        for tile in tiles(pixels.shape, len(band.channels)):
            part = pixels[tile.padded][None, ..., band.channels]
            clean = denoise_band(part, band, strength=strength, check=check).planes
            result[(*tile.own, band.channels)] = clean[0][tile.inner]
    return result.reshape(image.shape)


def tiles(shape: tuple[int, ...], depth: int) -> Iterator[Tile]:
    """`depth` counts the planes and channels that are in work together."""
    side = int(np.clip(np.sqrt(_TILE_PIXELS / depth), 96, 640))
    cuts = (np.linspace(0, size, -(-size // side) + 1).astype(int).tolist() for size in shape[:2])
    for spans in product(*map(pairwise, cuts)):
        own, padded, inner = zip(*map(_with_margin, spans), strict=True)
        yield Tile(own, padded, inner)


def _with_margin(span: tuple[int, int]) -> tuple[slice, slice, slice]:
    start, stop = span
    first = max(start - MARGIN, 0)
    return slice(start, stop), slice(first, stop + MARGIN), slice(start - first, stop - first)


def denoise_band(
    planes: NDArray,
    band: Band,
    others: Sequence[Sequence[int]] = ((),),
    *,
    strength: float = 1.0,
    has_likes: bool = True,
    unclip: bool = True,
    hot_pixels: bool = False,
    check: Callable[[], None] = lambda: None,
) -> Cleaned:
    """A band's channels, (P, H, W, C), without their noise. Blank areas stay as they are.

    `others` lists for each plane those from which its patches' likes may come.
    """
    height, width = planes.shape[1:3]
    seen = np.moveaxis(planes, -1, 0).astype(float, "C")
    each_plane, whitening = list(np.ndindex(seen.shape[:2])), Whitening(band, strength)
    is_blank, is_hot = np.zeros(seen.shape, bool), np.zeros(seen.shape, bool)
    for own in each_plane:
        if hot_pixels:
            is_hot[own] = mend_hot_pixels(seen[own], band.curves[own[0]])
        is_blank[own] = blank_areas(seen[own])
    # Saturation is the picture's own, and so is what only some channels have.
    tops = np.array([curve.ends[1] for curve in band.curves])[:, None, None, None]
    is_outside = np.logical_and.reduce(is_blank & (seen < tops))
    for own in each_plane:
        mirror_into(seen[own], is_outside[own[1]])
    evened = whitening.evened(wide := padded(seen))
    found, recurrence = estimate(wide, evened, whitening, others, check, has_likes=has_likes)
    inside = np.s_[..., :height, :width]
    recurrence = np.array([resize(at, wide.shape[2:])[inside] for at in recurrence])
    for own in each_plane:
        curve, coarseness = band.curves[own[0]], band.coarseness(own[0])
        means = give_back(seen[own], evened[own][inside], found[own][inside], curve, coarseness)
        seen[own] = (curve.unclipped(means) if unclip else means).clip(*curve.ends)
    clean = np.moveaxis(seen, 0, -1)
    np.copyto(clean, planes, where=np.moveaxis(is_blank, 0, -1))
    return Cleaned(clean, recurrence, is_hot.max(0))


def likes_of(
    clean: NDArray,
    band: Band,
    others: Sequence[Sequence[int]],
    corner: Sequence[int],
) -> tuple[NDArray, Floats]:
    """The (plane, row, column) of a patch's likes in the result, and how alike they are."""
    whitening, (plane, row, column) = Whitening(band), corner
    guide = whitening.whitened(whitening.evened(padded(np.moveaxis(clean, -1, 0))))[0]
    corners = np.array([row * guide.shape[2] + column])
    (likes,), (distances,) = Neighbours(guide, others).search(
        plane, guide[plane], corners, LIKES, SIDE
    )
    places = np.column_stack(np.unravel_index(likes, guide.shape))
    order = np.argsort(distances, kind="stable")
    order = order[(places[order, 1:] + SIDE <= clean.shape[1:3]).all(1)]
    return places[order], alikeness(distances[order])
