"""Blind denoising of arrays: evens and whitens the noise, filters groups, and keeps the means."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .group_filters import LIKES
from .groups import TOGETHER, Pass, alikeness, filter_groups, roughened
from .likes import LEAST_SIDE, SIDE
from .neighbours import Neighbours
from .noise import Band, Noise, measure_noise
from .patches import Floats

MARGIN = 16  # round a tile
_TILE_PIXELS = 3_000_000  # in all planes and channels of a tile
_MEAN_SIDE = 33  # thrice over, the box in which the mean is kept

Box = tuple[slice, slice]


class Tile(NamedTuple):
    """A part of an image, that part with its margin, and the first within the second."""

    own: Box
    padded: Box
    inner: Box


def denoised(
    image: NDArray,
    noise: Noise | None = None,
    *,
    strength: float = 1.0,
    check: Callable[[], None] = lambda: None,
) -> NDArray:
    """An (H, W) or (H, W, C) array without its noise, as floats in its own units.

    The noise is measured, unless `measure_noise` has done so already, as for a larger image of
    which this is a part. It takes about a second for each megapixel and channel, on this thread.
    """
    pixels = np.atleast_3d(image)
    result = pixels.astype(np.result_type(pixels, np.float32))
    for band in measure_noise([pixels]) if noise is None else noise:
        for tile in tiles(pixels.shape, len(band.channels)):
            part = pixels[tile.padded][None, ..., band.channels]
            clean, _ = denoise_band(part, band, strength=strength, check=check)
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
    passes: Sequence[Pass] = TOGETHER,
    unclip: bool = True,
    check: Callable[[], None] = lambda: None,
) -> tuple[NDArray, Floats]:
    """A band's channels, (P, H, W, C), without their noise, and how well each patch recurs.

    `others` lists for each plane those from which its patches' likes may come.
    """
    height, width = planes.shape[1:3]
    seen = _padded(planes)
    noisy = _whitened(_evened(seen, band), band, strength)
    guide, _ = filter_groups(
        noisy, noisy, passes[0], Neighbours(noisy[0], [()] * len(planes)), check
    )
    if any(np.ptp(curve.deviations) for curve in band.curves):
        straight = _straightened(seen, _coloured(guide, band, strength), band)
        noisy = _whitened(straight, band, strength)
    neighbours = Neighbours(guide[0], others)
    for each in passes if any(others) else passes[1:]:  # the flow needed a first guide
        guide, recurrence = filter_groups(noisy, guide, each, neighbours, check)
    clean = np.empty(planes.shape)
    for at, (curve, evened) in enumerate(
        zip(band.curves, _coloured(guide, band, strength), strict=True)
    ):
        means = curve.restored(evened[:, :height, :width]).clip(*curve.ends)
        shares = np.square(curve.deviation(means) / curve.deviations.max())
        _keep_means(means, planes[..., at], shares)
        clean[..., at] = (curve.unclipped(means) if unclip else means).clip(*curve.ends)
    return clean, recurrence[:, :height, :width]


def likes_of(
    planes: NDArray,
    clean: NDArray,
    band: Band,
    others: Sequence[Sequence[int]],
    corner: Sequence[int],
) -> tuple[NDArray, Floats]:
    """The (plane, row, column) of a patch's likes in the result, and how alike they are."""
    noisy, guide = (_whitened(_evened(_padded(at), band), band, 1.0)[0] for at in (planes, clean))
    plane, row, column = corner
    find = Neighbours(guide, others).search(plane, guide, roughened(guide, noisy))
    (likes,), (distances,) = find(np.array([row * guide.shape[2] + column]), LIKES)
    places = np.column_stack(np.unravel_index(likes, guide.shape))
    order = np.argsort(distances, kind="stable")
    order = order[(places[order, 1:] + SIDE <= planes.shape[1:3]).all(1)]
    return places[order], alikeness(distances[order])


def _padded(planes: NDArray) -> NDArray:
    """From (P, H, W, C) to (C, P, H, W), mirrored to a size that the search can take."""
    margins = [(0, max(LEAST_SIDE - side, 0)) for side in planes.shape[1:3]]
    return np.pad(np.moveaxis(planes, -1, 0), [(0, 0), (0, 0), *margins], "symmetric").astype(float)


def _evened(seen: NDArray, band: Band) -> NDArray:
    return np.array([curve.evened(each) for curve, each in zip(band.curves, seen, strict=True)])


def _whitened(evened: NDArray, band: Band, strength: float) -> Floats:
    """From (C, P, H, W) channels to components with white noise of deviation 1 / `strength`."""
    components = np.tensordot(band.mixing / np.float32(strength), evened.astype(np.float32), 1)
    return np.array([at.whitened(each) for at, each in zip(band.grains, components, strict=True)])


def _coloured(white: Floats, band: Band, strength: float) -> Floats:
    components = [grain.whitened(each, -1) for grain, each in zip(band.grains, white, strict=True)]
    return np.tensordot(band.mixing.T * np.float32(strength), components, 1)


def _straightened(seen: NDArray, guide: Floats, band: Band) -> Floats:
    """The noisy values, evened along the tangent at the guide and not along the curve itself.

    The curve would shift their mean, and by how much depends on the noise's unknown distribution.
    """
    for curve, values, evened in zip(band.curves, seen, guide, strict=True):
        means = curve.restored(evened)
        evened += (values - means) / curve.deviation(means)
    return guide


def _keep_means(clean: NDArray, noisy: NDArray, shares: NDArray) -> None:
    """Give back the light that each neighbourhood has lost, mostly to its noisiest pixels."""

    def around(plane: NDArray) -> NDArray:
        for _ in range(3):
            plane = cv2.blur(plane, (_MEAN_SIDE, _MEAN_SIDE), borderType=cv2.BORDER_REFLECT)
        return plane

    for plane, seen, share in zip(clean, noisy, shares, strict=True):
        plane += share * around((seen - plane) / around(share))
