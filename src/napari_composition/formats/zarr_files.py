"""Zarr folders: a plain array, or an OME-Zarr image with its levels."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from ..common.errors import InputError
from ..images.axes import axes_of
from ..images.limits import check_piece
from ..images.stack import Stack
from ..images.units import Placement, calibration, seconds

_TYPES = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}


def is_zarr(path: Path) -> bool:
    """A Zarr folder, or an array or image inside one."""
    marks = ("zarr.json", ".zarray", ".zgroup")
    return path.is_dir() and any((path / mark).exists() for mark in marks)


def images_in(path: Path) -> list[Path]:
    """The images below a group that is none itself, such as a plate or bioformats2raw's output."""
    with suppress(Exception):  # opening it as an image will say what is wrong
        if is_zarr(path) and "multiscales" not in _stated(group := _open(path)):
            names = natsorted(name for name in group.group_keys() if name != "labels")
            inner = [(path / name, "multiscales" in _stated(group[name])) for name in names]
            return [x for at, is_image in inner for x in ([at] if is_image else images_in(at))]
    return []


def open_zarr(path: Path, axes: str | None = None) -> Stack:
    node = _open(path)
    if hasattr(node, "shape"):
        check_piece(node.chunks)
        return Stack([node], axes_of(node.shape, axes, "it"))
    if "multiscales" not in (stated := _stated(node)):
        raise InputError("it is a group without an OME-Zarr image. Choose one of its arrays")
    image = stated["multiscales"][0]
    paths = [level["path"] for level in image["datasets"]]
    arrays = [node[paths[0]], *(node[level] for level in paths[1:] if level in node)]
    for array in arrays:
        check_piece(array.chunks)
    named = [x if isinstance(x, dict) else {"name": x} for x in image.get("axes", "tczyx")]
    letters = _letters(named)
    scale, shift = _scale_and_shift(len(named), image["datasets"][0], image)
    sides = {at: (scale[k], named[k].get("unit") or "pixel") for k, at in enumerate(letters)}
    plane, spacing = calibration(*(sides.get(letter, (None, None)) for letter in "YXZ"))
    # Through pixels, since each axis may have a unit of its own.
    pixels = dict(zip(letters, (shift / scale).tolist(), strict=True))
    pairs = zip("YX", plane.scale, strict=True)
    translate = tuple(pixels.get(letter, 0.0) * side for letter, side in pairs)
    return Stack(
        arrays,
        axes_of(arrays[0].shape, axes or letters, "it"),
        Placement(plane.scale, translate, plane.unit),
        spacing,
        pixels.get("Z", 0.0) * (spacing or plane.scale[1]),
        seconds(*sides.get("T", (None, None))),
        [channel.get("label") for channel in stated.get("omero", {}).get("channels", ())],
        _well_and_field(path),
    )


def _letters(axes: list[dict[str, str]]) -> str:
    """By their types. Names count where there are none, and to tell the sides of space apart."""
    names = [axis["name"].lower() for axis in axes]
    types = [axis.get("type") or _TYPES.get(name) for axis, name in zip(axes, names, strict=True)]
    space = "".join(name for name, kind in zip(names, types, strict=True) if kind == "space")
    count = types.count("space")
    sides = iter(space.upper() if space in ("yzx", "yxz") else "ZYX".rjust(count, "N")[-count:])
    others = {"time": "T", "channel": "C"}
    return "".join(
        next(sides) if kind == "space" else others.pop(kind or "", "N") for kind in types
    )


def _well_and_field(path: Path) -> tuple[tuple[str, str], ...]:
    """A plate has a group for each row, in that one for each well, and in that its fields."""
    well = path.parent
    if not (is_zarr(well) and "well" in _stated(_open(well))):
        return ()
    return ("well", f"{well.parent.name}/{well.name}"), ("field", path.name)


def _open(path: Path) -> Any:
    import zarr  # slow to import

    return zarr.open(path, mode="r")


def _stated(node: Any) -> Any:
    return node.attrs.get("ome", node.attrs)


def _scale_and_shift(count: int, *owners: dict[str, Any]) -> tuple[Any, Any]:
    """What the transformations of a level and then those of its image amount to."""
    scale, shift = np.ones(count), np.zeros(count)
    for step in (step for each in owners for step in each.get("coordinateTransformations", ())):
        if "path" in step:
            raise InputError("it keeps its scale or translation in a file, which is not supported")
        factor = step.get("scale", 1)
        scale, shift = scale * factor, shift * factor + step.get("translation", 0)
    return np.where(scale == 0, 1, scale), shift
