"""Restores a picture tile by tile, and brings the result back into its dtype."""

from collections.abc import Callable
from itertools import pairwise, product

import cv2
import numpy as np
from numpy.typing import NDArray

from ..execution.job import Job
from ..images.pixels import resize
from .flux import clip_above, clip_below, round_in_blocks
from .intensities import LUMA, Intensities
from .noise import curves_of, measure_noise, some_strips
from .noise_curve import NoiseCurve
from .patches import Floats
from .saturation import FEW_PIXELS

_TILE = 640

# Restores a tile (h, w, 1 or 3), given the noise (h, w), the level at which it is clipped, and
# which of its pixels are made up.
Method = Callable[[Floats, Floats, float, NDArray | None], Floats]


def restore_tiles(
    job: Job,
    picture: Intensities,
    method: Method,
    reach: int,
    factor: int = 1,
    *,
    from_black: bool = False,
) -> NDArray:
    """Apply `method` in tiles that overlap by `reach`. Alpha is only resized."""
    height, width, count = picture.channels.shape
    restored = np.empty(
        (height * factor, width * factor, *picture.pixels.shape[2:]), picture.pixels.dtype
    )
    planes = np.atleast_3d(restored)
    if planes.shape[2] > count:
        alpha = resize(picture.pixels[..., count].astype(np.float32), planes.shape)
        planes[..., count] = picture.pixels[..., count] if factor == 1 else alpha
    low, span = picture.contrast(from_black=from_black)
    tile = max(_TILE // factor, 4 * reach)
    groups = [slice(0, 3)] if picture.is_rgb else [slice(c, c + 1) for c in range(count)]

    def noise_curve(index: int) -> NoiseCurve | None:
        group = groups[index]
        some = some_strips(picture.channels)[..., group]
        grey = _grey(picture.scaled(some, low[group.start], span[group.start]))
        return curves_of(measure_noise([grey[..., None]])).get(0)

    curves = job.map(noise_curve, len(groups), share=0)
    pieces = list(product(_spans(height, tile), _spans(width, tile), groups))
    bounds = picture.black, picture.top

    def work(index: int) -> None:
        (top, bottom), (left, right), group = pieces[index]
        above, before = min(top, reach), min(left, reach)
        window = np.s_[top - above : bottom + reach, left - before : right + reach]
        darkest, contrast = low[group.start], span[group.start]
        observed = picture.scaled(picture.channels[window][..., group], darkest, contrast)
        ceiling = float((picture.ceiling - darkest) / contrast)
        noise = np.zeros(observed.shape[:2], np.float32)
        if curve := curves[group.start]:
            noise[:] = curve.deviation(cv2.GaussianBlur(_grey(observed), (0, 0), 2))
        hidden = None if picture.hidden is None else picture.hidden[window]
        sharp = method(observed, noise, ceiling, hidden)
        floor, most = ((bound - float(darkest)) / float(contrast) for bound in bounds)
        if float(sharp.max()) > most:
            sharp = _overflowed(sharp, most, observed >= ceiling, reach // 2)
        sharp = clip_below(sharp, floor)
        target = planes[top * factor : bottom * factor, left * factor : right * factor, group]
        sharp = sharp[above * factor :, before * factor :][: target.shape[0], : target.shape[1]]
        sharp = sharp * contrast + darkest
        target[:] = picture.stored(sharp if target.dtype.kind == "f" else round_in_blocks(sharp))

    job.map(work, len(pieces))
    return picture.put_back(restored)


def _grey(tile: Floats) -> Floats:
    return tile @ LUMA if tile.shape[2] == 3 else tile[..., 0]


def _overflowed(sharp: Floats, most: float, saturated: NDArray, side: int) -> Floats:
    """Keep the light that the dtype cannot hold, unless the camera could not hold it either.

    A lamp or a white sky has no known brightness to keep, and would only bloom.
    """
    count = cv2.boxFilter(saturated.any(2).astype(np.float32), -1, (side, side), normalize=False)
    is_glare = resize(count, sharp.shape, nearest=True)[..., None] > FEW_PIXELS
    return clip_above(np.where(is_glare, np.minimum(sharp, most), sharp), most)


def _spans(size: int, tile: int) -> list[tuple[int, int]]:
    return list(pairwise(np.linspace(0, size, -(-size // tile) + 1).astype(int).tolist()))
