"""Sample images for irregularities: pieces of a brick wall, some with a fault."""

import numpy as np
from numpy.typing import NDArray
from skimage import data, draw

_SIDE = 256


def walls() -> dict[str, tuple[NDArray[np.uint8], NDArray[np.bool_]]]:
    """Pictures, each with the mask of its fault."""
    wall, faults = data.brick(), np.zeros((4, _SIDE, _SIDE), bool)
    faults[0][draw.ellipse(150, 90, 9, 13, rotation=0.5)] = True
    faults[1][draw.polygon([60, 84, 92, 121, 96, 88], [110, 136, 164, 196, 162, 134])] = True
    faults[2][draw.disk((100, 160), 24)] = True
    fillings = {"hole": 25, "crack": 20, "moss": data.grass()[:_SIDE, :_SIDE], "sound": 0}
    corners = ((0, 0), (0, _SIDE), (_SIDE, 0), (_SIDE, _SIDE))
    return {
        name: (np.where(fault, filling, wall[y : y + _SIDE, x : x + _SIDE]).astype("u1"), fault)
        for (name, filling), fault, (y, x) in zip(fillings.items(), faults, corners, strict=True)
    }
