"""Take out what no lens has seen: hot pixels and rows, burnt-in lettering and padding."""

import numpy as np

from . import filters
from .lettering import erase_lettering
from .surround import surround


def clean(channel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One channel without its dirt, from 0 to about 1, and the mask of what was really seen."""
    seen = np.isfinite(channel)
    values = channel if seen.all() else np.where(seen, channel, np.min(channel[seen], initial=0))
    lowest, highest = float(values.min()), float(values.max())
    if lowest == highest:
        return np.zeros(values.shape, np.float32), seen
    plane = rescaled(values, lowest, highest)
    seen &= ~surround(plane, values == lowest)
    for own in (plane, plane.swapaxes(-1, -2)):
        _mend_lines(own)
    usual = np.median(filters.sample(plane)[filters.sample(seen)]) if seen.any() else 0
    erase_lettering(plane, seen, float(usual))
    if not seen.all():
        plane[~seen] = usual
    return _despeckle(plane), seen


def rescaled(values: np.ndarray, lowest: float, highest: float) -> np.ndarray:
    """From 0 to 1. The difference is exact, so any scale and type rounds to the same plane."""
    plane = np.subtract(values, lowest, dtype=np.float32 if values.itemsize <= 2 else float)
    plane /= (highest - lowest) or 1
    return plane.astype(np.float32, copy=False)


def _despeckle(plane: np.ndarray) -> np.ndarray:
    """Hold each pixel within the range of its neighbours."""
    padded, middle = np.pad(plane, 1, mode="reflect"), [slice(1, -1)] * plane.ndim
    sides = [
        padded[(*middle[:axis], side, *middle[axis + 1 :])]
        for axis in range(plane.ndim)
        for side in (slice(None, -2), slice(2, None))
    ]
    low, high = np.minimum(*sides[:2]), np.maximum(*sides[:2])
    for side in sides[2:]:
        np.minimum(low, side, out=low)
        np.maximum(high, side, out=high)
    return np.minimum(np.maximum(plane, low, out=low), high, out=low)


def _mend_lines(plane: np.ndarray) -> None:
    """Replace a camera's dead or hot rows by the mean of their neighbours."""
    if min(plane.shape[-2:]) < 32:
        return
    probes = plane[..., :: plane.shape[-1] // 32]
    probes = np.moveaxis(probes, -2, 0).reshape(plane.shape[-2], -1)
    above, below = probes[1:-1] - probes[:-2], probes[1:-1] - probes[2:]
    # Nearly all of such a row must stand out from both sides.
    excess = np.maximum(np.minimum(above, below), np.minimum(-above, -below))
    rank = excess.shape[1] // 5
    least = np.partition(excess, rank, 1)[:, rank]
    for row in np.flatnonzero(least > 3 * np.abs(above).mean()) + 1:
        plane[..., row, :] = (plane[..., row - 1, :] + plane[..., row + 1, :]) / 2
