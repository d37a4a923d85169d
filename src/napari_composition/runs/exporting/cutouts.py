"""Each object as a PNG with a soft edge, in a folder for its class."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ...formats.files import write_image
from ...formats.tables import write_table
from .dataset import Dataset, Image, Region, regions
from .pictures import colour_profile, in_bytes

_COLUMNS = ("file", "image", "plane", "label", "class", "top", "left")
_LEAST_BAND, _BAND_SHARE = 2, 0.005  # pixels to each side of an outline; or of the object's size
_FAINT = 25.0  # grey levels. With less contrast across the edge, the outline counts more
_PURITY = 8  # how much more the pixels beyond the band tell of a side's colour, as a power


def write(dataset: Dataset, folder: Path) -> None:
    def cut(image: Image) -> Iterator[tuple]:
        item, pixels = image.item, image.item.read(may_be_constant=True)
        metadata, name = colour_profile(item, pixels), dataset.classes[image.category]
        planes = zip(image.stems, in_bytes(item, pixels), dataset.planes(image), strict=True)
        for plane, (stem, picture, labels) in enumerate(planes):
            for region in regions(labels):
                top, left, cutout = cut_out(picture, region)
                file = f"{dataset.class_stems[image.category]}/{stem}_{region.label}.png"
                write_image(folder / file, cutout, metadata=metadata)
                yield file, item.name, plane, region.label, name, top, left

    rows = [row for own in dataset.map(lambda image: list(cut(image))) for row in own]
    columns = {name: [row[at] for row in rows] for at, name in enumerate(_COLUMNS)}
    write_table(folder / "cutouts.csv", columns)


def cut_out(picture: NDArray[np.uint8], region: Region) -> tuple[int, int, NDArray[np.uint8]]:
    """Its top and left in the picture, and RGBA that is over half opaque just on its pixels."""
    height, width = region.mask.shape
    band = max(_LEAST_BAND, round(_BAND_SHARE * np.sqrt(np.count_nonzero(region.mask))))
    top, left = max(region.top - 3 * band, 0), max(region.left - 3 * band, 0)
    window = picture[
        top : region.top + height + 3 * band, left : region.left + width + 3 * band
    ].astype(np.float32)
    mask = np.zeros(window.shape[:2], bool)
    mask[region.top - top :, region.left - left :][:height, :width] = region.mask
    colours, alpha = _matte(np.atleast_3d(window), mask, band)
    x, y, width, height = cv2.boundingRect(alpha)
    cutout = np.empty((*mask.shape, 4), np.uint8)
    cutout[..., :3], cutout[..., 3] = colours, alpha
    return top + y, left + x, cutout[y : y + height, x : x + width]


def _matte(colours: NDArray, mask: NDArray[np.bool_], band: int) -> tuple[NDArray, NDArray]:
    """The object's own colours, and its opacity.

    A pixel near the outline is a mixture of the mean colours on both sides. Its share of the
    object's is its opacity, and the background's share is taken out of its colour, as in Forte
    and Pitié's "Approximate fast foreground colour estimation" (2021).
    """

    def side(own: NDArray[np.bool_]) -> tuple[NDArray, NDArray]:
        depth = np.minimum(cv2.distanceTransform(own.view(np.uint8), cv2.DIST_L2, 3), band + 1)
        weights = ((depth / (band + 1)) ** _PURITY)[..., None]
        sums = cv2.blur(np.concatenate([colours * weights, weights], 2), (4 * band + 1,) * 2)
        return depth, sums[..., :-1] / np.maximum(sums[..., -1:], 1e-20)

    (inside, front), (outside, back) = side(mask), side(~mask)
    step, is_near = front - back, inside + outside < band + 0.5
    along, contrast = ((colours - back) * step).mean(2), (step * step).mean(2)
    share = np.where(
        is_near, ((along + _FAINT**2 * mask) / (contrast + _FAINT**2)).clip(0, 1), mask
    )
    own = front + share[..., None] * (colours - back - share[..., None] * step)
    soft = np.where(is_near, cv2.GaussianBlur(share, (0, 0), 0.3 * band), mask) * 255 + 0.5
    alpha = np.where(mask, np.maximum(soft, 128), np.minimum(soft, 127))
    return (own + 0.5).clip(0, 255), alpha.astype(np.uint8)
