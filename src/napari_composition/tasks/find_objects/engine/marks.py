"""What the user drew: outlined objects, and clicks."""

import numpy as np
from scipy import ndimage

from .regions import PixelRegions, of_labels

CLICK_SIDE = 3  # a label of up to this many pixels along each axis only points at an object


def split_marks(examples: np.ndarray | None, ndim: int) -> tuple[PixelRegions, np.ndarray]:
    """The outlined objects, and the coordinates of the clicks."""
    if examples is None:
        examples = np.zeros((1,) * ndim, int)
    marks = of_labels(examples)
    tiny = marks.areas <= CLICK_SIDE**ndim
    clicks = [
        np.mean(np.unravel_index(marks[index], examples.shape), 1)
        for index in np.flatnonzero(tiny).tolist()
    ]
    return marks.take(np.flatnonzero(~tiny)), np.reshape(clicks, (-1, ndim))


def points(negatives: np.ndarray | None, ndim: int) -> np.ndarray:
    """The centre of each separate mark, whatever its number or size."""
    if negatives is None:
        return np.empty((0, ndim))
    parts, count = ndimage.label(negatives)
    return np.reshape(ndimage.center_of_mass(parts > 0, parts, range(1, count + 1)), (-1, ndim))
