"""Real haze is lit unevenly: the veil is its brightness, as a multiple of the airlight's."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...images.pixels import resize
from ...optics.patches import Floats
from .candidates import Cells

MARGIN = 0.07  # haze is taken to be this much brighter than the faint things seen through it
FAINT = 0.012  # the contrast of such things
LARGEST_GLOW = 0.3


def find_veil(image: Floats, airlight: NDArray, sky: Floats) -> Floats:
    """On a coarse grid, 1 or more. Haze that outshone the airlight would be made brighter."""
    cells = Cells.of(image)
    land = 1 - cv2.dilate(resize(sky, cells.contrast.shape), np.ones((5, 5)))
    ratio = (cells.mean / np.maximum(airlight, 0.1)).min(2) * (1 + MARGIN)
    excess = land * (ratio - 1).clip(0, LARGEST_GLOW) / (1 + (cells.contrast / FAINT) ** 4)
    wide = cv2.dilate(cv2.erode(excess, np.ones((2, 2))), np.ones((9, 9)))
    return (1 + land * cv2.GaussianBlur(wide, (0, 0), 3)).astype(np.float32)


def evened(image: Floats, veil: Floats) -> Floats:
    """The scene at any size, as if its haze were as bright as the airlight everywhere."""
    return image / resize(veil, image.shape)[..., None]
