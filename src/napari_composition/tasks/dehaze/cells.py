"""An image as a fixed grid of cells, with the colours and the contrast in each."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from ...images.pixels import resize
from ...optics.patches import Floats

CELLS, CELL = 20, 10  # cells each way, whatever the image's shape, and pixels each way in one


class Cells(NamedTuple):
    """A row for each cell, and three columns. The fit puts a batch of images on a middle axis."""

    mean: Any
    darkest: Any
    brightest: Any
    deviation: Any
    detail: Any  # logarithms: of fine and of coarser changes in brightness, and of those in hue


def squared(image: Floats) -> Floats:
    """The (H, W, C) image at the size at which haze is judged."""
    return np.atleast_3d(resize(image, (CELLS * CELL, CELLS * CELL)))


def as_three(colours: Floats) -> Floats:
    """Any other number of channels is taken as grey."""
    return colours if colours.shape[-1] == 3 else colours.mean(-1, keepdims=True).repeat(3, -1)


def cell_means(square: Floats) -> Floats:
    return resize(square, (CELLS, CELLS)).reshape(CELLS**2, -1)


def describe(square: Floats) -> Cells:
    square = np.ascontiguousarray(as_three(square))
    window, centres = np.ones((CELL, CELL)), (slice(CELL // 2, None, CELL),) * 2
    darkest, brightest = (
        extreme(square, window)[centres].reshape(-1, 3) for extreme in (cv2.erode, cv2.dilate)
    )
    mean = cell_means(square)
    variance = (cell_means(square * square) - mean * mean).clip(0)
    grey = square @ np.full(3, 1 / 3, np.float32)
    smooth = cv2.blur(grey, (3, 3))
    fine, coarse = (
        cell_means(cv2.absdiff(*pair))
        for pair in ((grey, smooth), (smooth, cv2.blur(grey, (9, 9))))
    )
    in_grey = cell_means(grey * grey) - cell_means(grey) ** 2
    hue = np.sqrt((variance.mean(1, keepdims=True) - in_grey).clip(0))
    # The floor hides the noise, which says more about the camera than about the haze.
    detail = np.log(np.hstack([fine, coarse, hue]) + 0.002) + 4.5
    return Cells(mean, darkest, brightest, np.sqrt(variance), detail)
