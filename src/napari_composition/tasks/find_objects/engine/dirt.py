"""Take out what no lens has seen: hot pixels, burnt-in lettering and padding."""

import numpy as np
from scipy import ndimage

from . import filters
from .scale_bars import data_strip, erase_scale_bars

# Padding and lettering are rare. Where more of an image is like them, it is the picture itself.
MOST_LETTERING = 0.05
LEAST_PICTURE = 0.25


def clean(channel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One channel without its dirt, from 0 to about 1, and the mask of what was really seen."""
    seen = np.isfinite(channel)
    values = channel if seen.all() else np.where(seen, channel, np.min(channel[seen], initial=0))
    lowest, highest = float(values.min()), float(values.max())
    if lowest == highest:
        return np.zeros(values.shape, np.float32), seen
    plane = rescaled(values, lowest, highest)
    seen &= ~_padding(plane, values == lowest)
    if plane.ndim == 2:
        seen[data_strip(plane)] = False
    for flat in plane.reshape(-1, *plane.shape[-2:]):
        erase_scale_bars(flat)
    usual = np.median(filters.sample(plane)[filters.sample(seen)]) if seen.any() else 0
    for extreme in (plane == 0, plane == 1):
        _erase_lettering(plane, extreme & seen, float(usual))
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


def _padding(plane: np.ndarray, darkest: np.ndarray) -> np.ndarray:
    """Flat black that reaches the border, beside one large picture that is nowhere black."""
    none = np.zeros_like(darkest)
    if np.count_nonzero(darkest) < darkest.size / max(darkest.shape):
        return none
    flat = filters.dilate(filters.erode(darkest.view(np.uint8), 1), 1).view(bool)
    if np.count_nonzero(darkest & ~flat) > 0.01 * np.count_nonzero(flat):
        return none  # a background that was clipped at zero frays
    rim = filters.dilate(flat.view(np.uint8), 1) > flat
    if not rim.any() or np.median(plane[rim]) < 0.5 * np.median(filters.sample(plane[~flat])):
        return none  # or the picture fades into it
    if np.bincount(ndimage.label(~flat)[0].ravel())[1:].max(initial=0) < LEAST_PICTURE * flat.size:
        return none
    parts = ndimage.label(flat)[0]
    rims = np.concatenate([parts.take([0, -1], axis).ravel() for axis in range(parts.ndim)])
    # A black object that is cut by the border does not run far along it.
    lengths = np.bincount(rims, minlength=parts.max() + 1)
    return flat & (lengths > 0.05 * len(rims))[parts]


def _erase_lettering(plane: np.ndarray, extreme: np.ndarray, usual: float) -> None:
    """Paint over strokes and boxes of the extreme value whose edges have no optical blur."""
    if not 1 < np.count_nonzero(extreme) < MOST_LETTERING * extreme.size:
        return
    # Only pixels beside a sheer drop can belong, which spares looking at saturated objects.
    ink = float(plane.flat[extreme.argmax()])
    drop = 0.7 * abs(usual - ink)
    plain = (plane < ink - drop) | (plane > ink + drop)
    sheer = extreme & filters.dilate(plain.view(np.uint8), 1).view(bool)
    if np.count_nonzero(sheer) < 2:
        return
    parts = ndimage.label(extreme, np.ones((3,) * plane.ndim))[0]
    boxes = ndimage.find_objects(parts)
    numbers, counts = np.unique(parts[sheer], return_counts=True)
    for number in numbers[counts > 1]:
        tight = boxes[number - 1]
        box = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in tight)
        part = (parts[box] == number).view(np.uint8)
        wider = filters.dilate(part, 1)
        rim = wider > part
        stroke = filters.erode(part, 2).sum() < 0.1 * part.sum()
        if plain[box][rim].mean() > 0.5 and (stroke or extreme[tight].all()):
            plane[box][wider > 0] = np.median(plane[box][rim & plain[box]])
