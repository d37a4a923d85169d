"""Sample videos with their true masks, made from the pictures that ship inside scikit-image."""

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import data, draw

from ..images.pixels import resize

Clip = tuple[NDArray, NDArray[np.bool_]]
_EXPOSURES = (-0.25, 0.0, 0.25)  # moments within one frame, whose mean blurs what moves


def passers_by(count: int = 40, shape: tuple[int, int] = (240, 400)) -> Clip:
    """A camera pans over gravel. A cat's head swims into view, then a cup crosses its path."""
    height, width = shape
    ground = np.hstack([data.gravel(), data.gravel()[::-1]])[..., None] * (0.6, 0.7, 0.75)
    ground = resize(ground.astype(np.float32), (round(1.3 * height), round(2.6 * height)))
    cat, cup = data.chelsea()[10:290, 95:375], data.coffee()[20:400, 90:470]

    def scene(time: float) -> tuple[NDArray, NDArray]:
        part = time / (count - 1)
        pan = np.array(
            [[1, 0, -0.6 * height * part], [0, 1, -0.1 * height * (1 + np.sin(5 * part))]]
        )
        picture = cv2.warpAffine(ground, pan, (width, height), borderMode=cv2.BORDER_REFLECT)
        mask = np.zeros(shape, bool)
        movers = (
            (cat, 0.2, (0.36 + 0.1 * np.sin(7 * part), -0.25 + 1.05 * part), 25 * np.sin(6 * part)),
            (cup, 0.15, (0.76, 1.35 - 1.0 * part), 90 * part),
        )
        for source, radius, (row, column), angle in movers:
            middle = len(source) / 2
            move = cv2.getRotationMatrix2D((middle, middle), angle, radius * height / middle)
            move[:, 2] += (column * width - middle, row * height - middle)
            smooth = cv2.blur(source, (3, 3))
            inside = draw.disk((row * height, column * width), radius * height - 1, shape=shape)
            picture[inside] = cv2.warpAffine(smooth, move, (width, height))[inside]
            mask[inside] = True
        return picture, mask

    frames = [np.mean([scene(at + lag)[0] for lag in _EXPOSURES], 0) for at in range(count)]
    return np.array(frames).astype(np.uint8), np.array([scene(at)[1] for at in range(count)])
