"""Compose crowds: paste sure objects, turned and dimmed, against other sure objects.

Touching objects, and dim ones beside bright ones, are what the contours get wrong. In a composed
scene their outlines are known.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from . import filters
from .grid import Grid

HALO = 2  # pixels around an object that are pasted with it
GAINS = (0.4, 1.2)


def crowd(
    grid: Grid, labels: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[Grid, np.ndarray]:
    """The grid with up to `count` more objects, and its labels."""
    originals = labels, grid.signal, grid.counterstain, grid.grain
    composed, signal, stain, grain = (plane.copy() for plane in originals)
    boxes = ndimage.find_objects(labels)
    whole = _whole(labels, grid.seen)
    last, ndim = int(labels.max()), labels.ndim
    for anchor, donor in rng.choice(whole, (count, 2)) if len(whole) else ():
        home, source = boxes[anchor - 1], _with_halo(boxes[donor - 1])
        axes = (*range(ndim - 2), *rng.permutation(2) + ndim - 2)  # depth stays depth
        flips = tuple(slice(None, None, -1 if toss < 0.5 else 1) for toss in rng.random(ndim))
        owners, values, colours, grains = (own[source].transpose(axes)[flips] for own in originals)
        mask, way = owners == donor, rng.normal(size=ndim)
        way /= np.linalg.norm(way)
        held = np.array((labels[home] == anchor).nonzero()).T + [side.start for side in home]
        brought = np.array(mask.nonzero()).T
        contact = held[(held @ way).argmax()] - brought[(brought @ way).argmin()]
        corner = np.round(contact - way * rng.uniform(0, 3)).astype(int)
        box = tuple(map(slice, corner, corner + mask.shape))
        if corner.min() < 0 or signal[box].shape != mask.shape or not grid.seen[box].all():
            continue
        free = mask & (composed[box] == 0)
        if free.sum() < 0.75 * len(brought):
            continue
        floor = min(values.min(), signal[box].min())
        fade = np.minimum(2.5 * filters.blur(mask.astype(np.float32), 1), 1)
        gain = rng.uniform(*GAINS)
        light = floor + (values - floor) * fade * gain
        if np.mean(light[free] > signal[box][free]) < 0.7:
            continue  # it would not show there
        stain[box][free], grain[box][free] = colours[free], gain * grains[free]
        np.maximum(signal[box], light, out=signal[box])
        composed[box][free] = last = last + 1
    return replace(grid, signal=signal, counterstain=stain, grain=grain), composed


def _with_halo(box: tuple[slice, ...]) -> tuple[slice, ...]:
    return tuple(slice(side.start - HALO, side.stop + HALO) for side in box)


def _whole(labels: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The labels that keep clear of the border and of padding."""
    near_unseen = filters.erode(seen.view(np.uint8), HALO) == 0
    return np.setdiff1d(labels[labels > 0], labels[near_unseen])
