"""Zarr folders: a plain array, or the finest level of an OME-Zarr image."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..images.axes import axes_of
from ..images.limits import check_piece
from ..images.stack import Stack
from ..images.units import calibration


def open_zarr(path: Path, axes: str | None = None) -> Stack:
    import zarr  # slow to import

    array: Any = zarr.open(path, mode="r")
    sides = {}
    if isinstance(array, zarr.Group):
        stated: Any = array.attrs.get("ome", array.attrs)
        if "multiscales" not in stated:
            raise InputError("it is a group, not an image. Choose one of the images in it")
        image = stated["multiscales"][0]
        finest, named = image["datasets"][0], image.get("axes", "tczyx")
        named = [axis if isinstance(axis, dict) else {"name": axis} for axis in named]
        letters = [axis["name"].upper() for axis in named]
        scale = finest.get("coordinateTransformations", [{}])[0].get("scale", ())
        sides = dict(
            zip(letters, zip(scale, (x.get("unit") for x in named), strict=False), strict=False)
        )
        axes = axes or "".join(name if re.fullmatch("[TZCYX]", name) else "N" for name in letters)
        array = array[finest["path"]]
    check_piece(array.chunks)
    placement, spacing = calibration(*(sides.get(letter, (None, None)) for letter in "YXZ"))
    stack = Stack.of(array, axes_of(array.shape, axes, "it"))
    return replace(stack, placement=placement, spacing=spacing)
