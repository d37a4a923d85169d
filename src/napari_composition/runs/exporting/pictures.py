"""The upright 8-bit pictures that training programs and cut-outs need."""

import shutil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...formats.files import read_metadata, write_image
from ...formats.metadata import NO_METADATA, Metadata
from ...images.item import Item
from ...images.pixels import as_plane, to_rgb8
from .dataset import Image

_READ_EVERYWHERE = (".png", ".jpg", ".jpeg")


def in_bytes(item: Item, pixels: NDArray) -> NDArray[np.uint8]:
    """(planes, H, W) grey or (planes, H, W, 3) colour. Only what is not that yet is stretched."""
    plane = as_plane(item.without_alpha(pixels), item.is_volume)
    if plane.dtype != np.uint8 or not item.is_rgb:
        colours = to_rgb8(plane, is_rgb=item.is_rgb)
        plane = colours if plane.ndim == 3 else colours[..., 0]
    return plane.reshape(-1, *item.shape[-2:], *plane.shape[2:])


def colour_profile(item: Item, pixels: NDArray) -> Metadata:
    """Without EXIF, whose orientation no longer holds."""
    is_kept = pixels.dtype == np.uint8 and item.is_rgb and pixels.ndim > len(item.shape)
    return Metadata(profile=read_metadata(item, pixels).profile) if is_kept else NO_METADATA


def write_pictures(image: Image, folder: Path) -> list[str]:
    """Gives the name of each plane's file. One that every program reads alike is copied."""
    item, pixels = image.item, image.item.read(may_be_constant=True)
    folder.mkdir(exist_ok=True)
    is_plain = pixels.dtype == np.uint8 and pixels.shape[2:] in ((), (3,)) and not item.parts
    suffix = item.path.suffix.lower() if item.path and not item.rate else ""
    if item.path and suffix in _READ_EVERYWHERE and is_plain and item.origin.orientation == 1:
        shutil.copyfile(item.path, folder / (name := image.stems[0] + suffix))
        return [name]
    names, metadata = [f"{stem}.png" for stem in image.stems], colour_profile(item, pixels)
    for name, picture in zip(names, in_bytes(item, pixels), strict=True):
        write_image(folder / name, picture, metadata=metadata)
    return names
