"""Where in their frames the other images have their objects."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...segmentation.scene import SceneGraph

_SIDE, _STRIDE = 12, 4  # of the map of a frame; of the pixels that it is drawn from


def in_frame(labels: NDArray, log_odds: NDArray) -> NDArray[np.float32]:
    """A small square map of an image's object, the same if it is mirrored."""
    some = labels[_STRIDE // 2 :: _STRIDE, _STRIDE // 2 :: _STRIDE]
    picture = expit(2 * log_odds).astype(np.float32)[some]
    small = cv2.resize(picture, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return (small + small[:, ::-1]) / 2


def usual_places(
    frames: Sequence[NDArray], scenes: Sequence[SceneGraph], ranks: NDArray | None, turns: bool
) -> list[NDArray[np.float32]]:
    """For each image, the mean of the others' maps on its superpixels, less its mean over them.

    `ranks` tell which map is each image's own, unless the maps are those of an applied run.
    """
    total, places = np.sum(frames, 0), []
    for index, scene in enumerate(scenes):
        superpixels, mean = scene.superpixels, total / len(frames)
        if ranks is not None:
            mean = (total - frames[ranks[index]]) / max(len(frames) - 1, 1)
        if turns:
            mean = sum(np.rot90(mean, quarters) for quarters in range(4)) / 4
        y, x = (superpixels.centres[None, :, axis] * _SIDE - 0.5 for axis in (1, 2))
        found = cv2.remap(mean, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        places.append(superpixels.centred(found[0]))
    return places
