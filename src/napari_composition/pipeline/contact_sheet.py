"""Contact sheets: many small pictures in one, with captions."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ..execution.job import Job
from ..images.pixels import resize, stretch_mask
from .views import OBJECT_COLOUR

_SHEET_SIDE, _LARGEST_TILE, _SMALLEST_TILE = 4000, 280, 24
_CAPTION, _GAP = 16, 4
_DRAWN_AT_ONCE = 4  # a picture may come from a large image


def outlined(rgb: NDArray[np.uint8], mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The picture with all but the mask dimmed, and a line round the mask."""
    inside = stretch_mask(mask, rgb.shape)
    picture = np.where(inside[..., None], rgb, rgb // 3)
    rim = (cv2.dilate(inside.view(np.uint8), np.ones((3, 3), np.uint8)) > 0) & ~inside
    picture[rim] = OBJECT_COLOUR
    return picture


def contact_sheet(
    draw: Callable[[int], NDArray[np.uint8]],
    shapes: Sequence[tuple[int, int]],
    captions: Sequence[str],
) -> NDArray[np.uint8]:
    """The RGB pictures `draw(0)`, `draw(1)`, ..., which have the proportions of `shapes`."""
    aspect = float(np.clip(np.median([height / width for height, width in shapes]), 0.25, 2))
    columns = min(len(shapes), int(np.ceil(np.sqrt(len(shapes) * aspect * 1.3))))
    width = int(np.clip(_SHEET_SIDE / columns, _SMALLEST_TILE, _LARGEST_TILE))
    height, caption = round(width * aspect), _CAPTION if width >= 100 else 0
    pitch = (width + _GAP, height + caption + _GAP)
    sheet = Image.new("RGB", (columns * pitch[0], -(-len(shapes) // columns) * pitch[1]), (24,) * 3)

    def fit(index: int) -> NDArray[np.uint8]:
        shape = shapes[index]
        zoom = min(height / shape[0], width / shape[1])
        return resize(draw(index), tuple(max(1, round(side * zoom)) for side in shape))

    for index, fitted in enumerate(Job().map(fit, len(shapes), at_once=_DRAWN_AT_ONCE)):
        tile = Image.new("RGB", (width, height + caption), (24,) * 3)
        tile.paste(
            Image.fromarray(fitted), ((width - fitted.shape[1]) // 2, (height - len(fitted)) // 2)
        )
        ImageDraw.Draw(tile).text((2, height + 2), " ".join(captions[index].split()), (220,) * 3)
        sheet.paste(
            tile, (index % columns * pitch[0] + _GAP // 2, index // columns * pitch[1] + _GAP // 2)
        )
    return np.array(sheet)
