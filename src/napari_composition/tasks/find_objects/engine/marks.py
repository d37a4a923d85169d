"""What the user drew: outlined objects, and clicks."""

import numpy as np
from scipy import ndimage

from .regions import PixelRegions, of_labels

CLICK_SIDE = 3  # a label of up to this many pixels along each axis only points at an object


def split_marks(examples: np.ndarray | None, ndim: int) -> tuple[PixelRegions, np.ndarray]:
    """The whole outlined objects, and the coordinates of the clicks."""
    if examples is None:
        examples = np.zeros((1,) * ndim, int)
    marks = of_labels(examples)
    tiny = marks.areas <= CLICK_SIDE**ndim
    clicks = [
        np.mean(np.unravel_index(marks[index], examples.shape), 1)
        for index in np.flatnonzero(tiny).tolist()
    ]
    large = np.flatnonzero(~tiny).tolist()
    whole = [at for at in large if _across(marks[at], examples.shape) is None]
    return marks.take(np.array(whole, int)), np.reshape(clicks, (-1, ndim))


def sections(examples: np.ndarray | None) -> list[tuple[int, np.ndarray]]:
    """The outlines on single planes of a volume: the axis across the planes, and the pixels."""
    if examples is None or examples.ndim == 2:
        return []
    marks = of_labels(examples)
    large = [marks[at] for at in np.flatnonzero(marks.areas > CLICK_SIDE**3).tolist()]
    return [(axis, own) for own in large if (axis := _across(own, examples.shape)) is not None]


def _across(pixels: np.ndarray, shape: tuple[int, ...]) -> int | None:
    """The axis of a volume along which no two of a mark's planes are next to each other."""
    for axis, along in enumerate(np.unravel_index(pixels, shape) if len(shape) == 3 else ()):
        if shape[axis] > 1 and 1 not in np.diff(np.unique(along)):
            return axis
    return None


def points(negatives: np.ndarray | None, ndim: int) -> np.ndarray:
    """The centre of each separate mark, whatever its number or size."""
    if negatives is None:
        return np.empty((0, ndim))
    parts, count = ndimage.label(negatives)
    return np.reshape(ndimage.center_of_mass(parts > 0, parts, range(1, count + 1)), (-1, ndim))
