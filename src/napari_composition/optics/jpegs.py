"""A restored picture as JPEG can hold it: 8 bits of grey or of red, green and blue."""

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..images.item import Item
from ..images.pixels import to_rgb8
from .intensities import Intensities

_LONGEST_SIDE = 65_500


def for_jpeg(picture: NDArray, item: Item) -> NDArray[np.uint8]:
    """Black and white are those of its input. What is transparent turns white."""
    if max(picture.shape[:2]) > _LONGEST_SIDE:
        raise InputError(f"{item.name} is too long for JPEG, which holds {_LONGEST_SIDE:,} pixels.")
    if picture.ndim == 3 and not item.is_rgb:
        return to_rgb8(picture, is_rgb=False)
    has_alpha = picture.shape[2:] == (4,)
    if picture.dtype == np.uint8 and not has_alpha:
        return picture
    source = Intensities.read(item)
    unit = source.unit(item.without_alpha(picture)).clip(0, 1)
    if has_alpha:
        opaque = max(float(picture[..., 3].max()), source.white if picture.dtype == np.uint8 else 1)
        unit = 1 - (1 - unit) * (picture[..., 3:] / np.float32(opaque))
    return np.rint(255 * unit).astype(np.uint8)
