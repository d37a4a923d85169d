"""Keeps the camera's noise from being stretched along with the scene."""

from ...execution.job import Job
from ...optics.denoise import noise_level
from ...optics.denoising import denoised, tiles
from ...optics.noise import measure_noise
from ...optics.patches import Floats

VISIBLE = 0.025  # of white: noise that grows by less is left alone
_LEAST_WORTH = 0.05  # denoising is slow, so it has to remove this share of the noise
_LEAST_SIDE = 32


def quieten(job: Job, image: Floats, transmission: Floats) -> None:
    """Weaken the noise of an (H, W, C) image, in place, by as much as dehazing will stretch it."""
    if min(transmission.shape) < _LEAST_SIDE:
        return
    level = noise_level(image[..., image.shape[2] // 2])

    def removed(transmission: Floats) -> Floats:
        growth = level * (1 / transmission - 1)
        return (2 * (growth / VISIBLE - 1)).clip(0, 1) * (1 - transmission)

    if removed(transmission[::8, ::8]).mean() < _LEAST_WORTH:
        return
    noise, parts = measure_noise([image]), list(tiles(image.shape, image.shape[2]))

    def noise_in(number: int) -> Floats | float:
        tile = parts[number]
        shares = removed(transmission[tile.own])[..., None]
        if shares.mean() < 0.003:
            return 0.0
        return shares * (image[tile.own] - denoised(image[tile.padded], noise)[tile.inner])

    for tile, found in zip(parts, job.map(noise_in, len(parts)), strict=True):
        image[tile.own] -= found
