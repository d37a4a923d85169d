"""What is special about a volume's first axis: a microscope stretches and smears along it."""

from collections.abc import Iterator

import numpy as np

from . import filters
from .grid import Grid
from .regions import PixelRegions, of_labels

ROUND = 0.7  # in radii: how far apart two sections of a ball are half alike
CLEAR = 2.8  # in radii: planes this far apart share no object
MOST_STRETCH = 1.3  # what looks longer is blurred, and needs its planes to be parted
THINNEST = 1.2  # the least radius along the depth, in planes
MOST_HAZE = 0.8
FRINGE, FRINGE_LAYERS = 0.3, 3  # of an object's mean contrast; in voxels


def optics(signal: np.ndarray, spacing: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """For objects of each radius: their depth over their width, and the light out of focus.

    Both follow from how alike the planes are, so a spacing that is not known does little harm.
    """
    octaves = [(spacing[1:].min(), 1.0, 0.0)]
    for radius, likeness in _likeness(signal, spacing):
        planes = radius / spacing[0]
        half = np.interp(-0.5, -likeness, np.arange(len(likeness)), right=np.inf)
        depth = max(min(half / ROUND, MOST_STRETCH * planes), THINNEST)
        haze = np.interp(CLEAR * planes, np.arange(len(likeness)), likeness, right=0)
        octaves.append((radius, depth / planes, min(max(haze, 0), MOST_HAZE)))
    known, *columns = np.transpose(octaves[1:] or octaves)
    stretches, hazes = (np.interp(np.log(radii), np.log(known), own) for own in columns)
    # In a stack that is thinner than its objects, they are as deep as the stack.
    return np.column_stack([np.minimum(stretches, len(signal) * spacing[0] / 2 / radii), hazes])


def _likeness(signal: np.ndarray, spacing: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """For each octave of radii, the correlation of planes by their distance. It never rises."""
    width, count = signal.shape[-1], len(signal)
    while min(signal.shape[1:]) >= 12 and count > 3:
        signal = filters.resize(signal, (count, *(side // 2 for side in signal.shape[1:])))
        detail = (signal - filters.blur(signal, 2.2, planar=True)).reshape(count, -1)
        products = detail @ detail.T
        sums = np.array([products.trace(lag) / (count - lag) for lag in range(3 * count // 4)])
        # Noise makes a plane more like itself than its objects do.
        if sums[1] > 0.3 * sums[0]:
            sums[0] = min(sums[0], 2 * sums[1] - sums[2])
        radius = 2 * spacing[-1] * width / signal.shape[-1]
        yield radius, np.minimum.accumulate(sums / (max(sums[0], 0) + 1e-30))


def overhang(example: np.ndarray, twin: np.ndarray, grid: Grid) -> float:
    """By how many planes an example reaches beyond its candidate, at each end.

    An object fades along the depth, and people differ in where they take it to end.
    """
    return (len(example) - len(twin)) / (2 * len(np.unique(twin % grid.steps[0])))


def lengthened(regions: PixelRegions, grid: Grid, planes: int) -> PixelRegions:
    """Grow objects along the depth as far as there is room, or shrink them, but none away."""
    labels = regions.paint(grid.shape)
    for _ in range(abs(planes)):
        above, below = np.roll(labels, 1, 0), np.roll(labels, -1, 0)
        if planes > 0:
            labels = np.where(labels, labels, np.maximum(above, below) * grid.seen)
        else:
            free = (labels == 0) & grid.seen
            ends = np.roll(free, 1, 0) | np.roll(free, -1, 0)
            labels[ends & np.isin(labels, labels[~ends])] = 0
    return of_labels(labels)


def without_fringes(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Peel off the voxels that are nearly as the background, which a coarse grid takes in."""
    padded = np.pad(labels, 1, mode="edge")
    numbers, light = padded.reshape(-1), np.pad(values, 1, mode="edge").reshape(-1)
    steps = np.array(padded.strides) // padded.itemsize
    moves, count = np.r_[steps, -steps], labels.max() + 1

    def means(owners: np.ndarray, voxels: np.ndarray) -> np.ndarray:
        sums = np.bincount(owners, light[voxels], count)
        return sums / np.bincount(owners, minlength=count).clip(1)

    own = np.flatnonzero(np.pad(labels > 0, 1))
    rims = [own[numbers[own + move] == 0] for move in moves]
    outside = np.concatenate([rim + move for rim, move in zip(rims, moves, strict=True)])
    ground, owners = means(numbers[np.concatenate(rims)], outside), numbers[own]
    contrast = (means(owners, own) - ground)[owners]
    dim = own[(light[own] - ground[owners]) * contrast < FRINGE * contrast**2]
    for _ in range(FRINGE_LAYERS):
        numbers[dim[(numbers[dim[:, None] + moves] == 0).any(1)]] = 0
    return np.ascontiguousarray(padded[1:-1, 1:-1, 1:-1])
