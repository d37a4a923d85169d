"""Non-blind restoration, tile by tile: undoes a known blur, and a known subsampling with it."""

from collections.abc import Callable
from itertools import pairwise, product

import cv2
import numpy as np
from numpy.typing import NDArray

from ..execution.job import Job
from ..images.pixels import resize
from .denoise import denoise, noise_level
from .flux import clip_above, clip_below, round_in_blocks
from .fourier import Observation, gradient_energy
from .intensities import Intensities
from .patches import Floats
from .saturation import remove_lights

KERNEL_ERROR = 0.006  # its variance, as a share of the mean squared gradient
SCHEDULE = np.geomspace(12, 1.2, 8).tolist()  # the denoiser's strength, in noise levels
_TILE = 640
_FEW_PIXELS = 8

# Restores a tile (h, w, 1 or 3), given its noise level and the level at which it is clipped.
Method = Callable[[Floats, float, float], Floats]


def invert(
    observed: Floats,
    blur: Floats,
    noise: float,
    ceiling: float,
    check: Callable[[], None],
    *,
    factor: int = 1,
) -> Floats:
    """Alternate between agreeing with the observation and denoising, ever more gently."""
    frame = Observation(observed, blur, factor=factor, ceiling=ceiling)
    is_clipped = np.count_nonzero(observed >= ceiling) > _FEW_PIXELS
    lights = remove_lights(frame, ceiling, check) if is_clipped else 0
    # An error in the kernel acts as noise with the image's own spectrum. Allowing for it at the
    # low frequencies, where that is strongest, is what keeps ripples away from edges.
    error = KERNEL_ERROR * gradient_energy(observed) / noise**2
    penalty = 1 + error / (frame.roughness + 0.0125)
    sharp = frame.solve(None, 200 * noise**2 * penalty * frame.roughness, 30)
    penalty *= 0.3 + 0.1 * frame.roughness
    for step, level in enumerate(SCHEDULE):
        check()
        sharp = frame.solve(denoise(sharp, 2 * level * noise, step), penalty / level**2, 3)
    return (sharp + lights)[frame.inside]


def restore_tiles(
    job: Job, picture: Intensities, method: Method, reach: int, factor: int = 1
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
    low, span = picture.contrast()
    noises = job.map(
        lambda c: noise_level(picture.scaled(picture.channels[..., c], low[c], span[c])),
        count,
        share=0,
    )
    tile = max(_TILE // factor, 4 * reach)
    groups = [slice(0, 3)] if picture.is_rgb else [slice(c, c + 1) for c in range(count)]
    pieces = list(product(_spans(height, tile), _spans(width, tile), groups))
    bounds = picture.black, picture.top

    def work(index: int) -> None:
        (top, bottom), (left, right), group = pieces[index]
        above, before = min(top, reach), min(left, reach)
        window = picture.channels[top - above : bottom + reach, left - before : right + reach]
        darkest, contrast = low[group.start], span[group.start]
        observed = picture.scaled(window[..., group], darkest, contrast)
        ceiling = float((picture.ceiling - darkest) / contrast)
        sharp = method(observed, float(np.mean(noises[group])), ceiling)
        floor, most = ((bound - float(darkest)) / float(contrast) for bound in bounds)
        if float(sharp.max()) > most:
            sharp = _overflowed(sharp, most, observed >= ceiling, reach // 2)
        sharp = clip_below(sharp, floor)
        target = planes[top * factor : bottom * factor, left * factor : right * factor, group]
        sharp = sharp[above * factor :, before * factor :][: target.shape[0], : target.shape[1]]
        sharp = sharp * contrast + darkest
        target[:] = picture.stored(sharp if target.dtype.kind == "f" else round_in_blocks(sharp))

    job.map(work, len(pieces))
    return restored


def _overflowed(sharp: Floats, most: float, saturated: NDArray, side: int) -> Floats:
    """Keep the light that the dtype cannot hold, unless the camera could not hold it either.

    A lamp or a white sky has no known brightness to keep, and would only bloom.
    """
    count = cv2.boxFilter(saturated.any(2).astype(np.float32), -1, (side, side), normalize=False)
    is_glare = resize(count, sharp.shape, nearest=True)[..., None] > _FEW_PIXELS
    return clip_above(np.where(is_glare, np.minimum(sharp, most), sharp), most)


def _spans(size: int, tile: int) -> list[tuple[int, int]]:
    return list(pairwise(np.linspace(0, size, -(-size // tile) + 1).astype(int).tolist()))
