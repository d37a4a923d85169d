"""Writing TIFF files that Fiji and napari show with the right axes, size and colours."""

import colorsys
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from ..images.item import Item
from ..images.orientation import TAG, as_stored
from ..images.units import converted, symbol
from .metadata import NO_METADATA, TEXTS, Metadata, Tags

_IMAGEJ_BYTES = 2**32 - 2**26
_LABEL_COLOURS = 255
_DIRECTORIES = (IFD.Exif, IFD.GPSInfo)


def write_tiff(
    path: Path,
    planes: Iterable[NDArray],
    lead: Mapping[str, int],
    like: Item | None = None,
    *,
    is_labels: bool = False,
    metadata: Metadata = NO_METADATA,
) -> None:
    """Write upright (H, W) or (H, W, C) planes, one for each place on the `lead` axes.

    It is an ImageJ hyperstack if that format can hold the values and the order of the axes.
    Otherwise it is an OME-TIFF, or a plain one if there are axes that neither knows. Labels are
    narrowed to 16 bits if the first plane fits, and a later one that does not is an OverflowError.
    """
    orientation = like.origin.orientation if like else 1
    planes = (as_stored(plane, orientation) for plane in planes)
    first = next(planes)
    channels = np.atleast_3d(first).shape[2]
    is_rgb = channels in (3, 4) and (like is None or like.is_rgb)
    sizes = {**lead, **({"C": channels} if channels > 1 and not is_rgb else {})}
    axes = "".join(sizes) + ("YXS" if is_rgb else "YX")
    shape = (*sizes.values(), *first.shape[: 3 if is_rgb else 2])
    dtype = np.dtype(np.uint8) if first.dtype == bool else first.dtype
    is_labels = is_labels and first.max() < 2**16
    dtype = np.dtype(np.uint16) if is_labels else dtype
    is_large = math.prod(shape) * dtype.itemsize > _IMAGEJ_BYTES
    is_imagej = (
        axes == "".join(letter for letter in "TZCYXS" if letter in axes)
        and (dtype.char == "B" and channels == 3 if is_rgb else dtype.char in "BHf")
        and not is_large
    )
    is_ome = not is_imagej and set(axes) <= set("TZCYXS") and dtype.char in "bBhHiIfd"
    options = _calibration(like, first.shape, lead.get("Z"), is_ome) if like else {"metadata": {}}
    options["metadata"]["axes"] = axes
    if like and "resolution" in options and not is_imagej:  # a plain TIFF has its unit in a tag
        in_centimetre = converted((1, "cm"), like.placement.unit) or 1
        options["resolution"] = tuple(count * in_centimetre for count in options["resolution"])
        options["resolutionunit"] = "CENTIMETER"
    if is_imagej and is_labels:
        options["metadata"] |= {"min": 0, "max": max(_LABEL_COLOURS, int(first.max()))}
        options["colormap"] = _label_colours()
    elif is_imagej and "C" in axes:
        options["metadata"]["mode"] = "composite"

    def pages() -> Iterator[NDArray]:
        for plane in chain([first], planes):
            if is_labels and plane.max() >= 2**16:
                raise OverflowError("A label does not fit into 16 bits.")
            plane = plane.astype(dtype, casting="unsafe" if is_labels else "safe", copy=False)
            yield from [plane] if is_rgb else np.moveaxis(np.atleast_3d(plane), 2, 0)

    # EXIF's directories have 32-bit offsets.
    nested = {} if is_large else {t: metadata.tags[t] for t in _DIRECTORIES if t in metadata.tags}
    texts = {tag: metadata.text(tag) for tag in TEXTS if metadata.text(tag)}
    software = texts.pop(Base.Software, None)
    extra: list[Any] = [(TAG, "H", 1, orientation, False)] * (orientation > 1)
    extra += [(tag, "s", 0, text, True) for tag, text in texts.items()]
    # tifffile takes these pointers only by name. They get their places once the pixels are in.
    extra += [(tifffile.TIFF.TAGS[tag], "I", 1, 8, True) for tag in nested]
    kind: dict[str, Any] = {"bigtiff": is_large, "imagej": is_imagej, "ome": is_ome}
    with tifffile.TiffWriter(path, byteorder="<", **kind) as tiff:
        tiff.write(
            pages(),
            shape=shape,
            dtype=dtype,
            photometric="rgb" if is_rgb else "minisblack",
            compression="zlib",
            compressionargs={"level": 1},
            extratags=extra,
            iccprofile=metadata.profile or None,
            software=software,
            **options,
        )
    for tag, directory in nested.items():
        _append_directory(path, tag, directory)


def _append_directory(path: Path, tag: int, tags: Tags) -> None:
    """tifffile writes no nested directory, and Pillow no 16-bit colour, so each does its part."""
    directory = ImageFileDirectory_v2(prefix=b"II", group=tag)
    directory.update(tags)
    with path.open("ab") as file:
        file.write(bytes(file.tell() % 2))
        offset = file.tell()
        file.write(directory.tobytes(offset))
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags[tag].overwrite(offset)


def _calibration(
    like: Item, shape: tuple[int, ...], depth: int | None, is_ome: bool
) -> dict[str, Any]:
    """The writer's arguments for stored planes of this shape that cover the image."""
    origin, unit, spacing = like.origin, symbol(like.placement.unit), like.origin.spacing
    sides = np.abs(np.multiply(like.placement.scale, like.shape))
    height, width = (sides[-2:][:: -1 if origin.orientation > 4 else 1] / shape[:2]).tolist()
    if like.is_volume:  # its proportions matter even without a unit
        unit, spacing = unit or "pixel", float(sides[0] / depth) if depth else None
    stated: dict[str, Any] = {"TimeIncrement" if is_ome else "finterval": origin.interval}
    if unit and is_ome:
        for axis, side in zip("ZYX", (spacing, height, width), strict=True):
            stated |= {f"PhysicalSize{axis}": side, f"PhysicalSize{axis}Unit": side and unit}
    elif unit:  # ImageJ's header is ASCII
        stated["unit"] = {"µm": "micron", "Å": "angstrom", "in": "inch"}.get(unit, unit)
        stated["spacing"] = spacing
    options: dict[str, Any] = {"metadata": {key: value for key, value in stated.items() if value}}
    if unit and not is_ome:
        options |= {"resolution": (1 / width, 1 / height), "resolutionunit": "NONE"}
    return options


def _label_colours() -> NDArray[np.uint16]:
    """Black for 0, then hues that are far from their neighbours'."""
    hues = [colorsys.hsv_to_rgb(label * 0.618034 % 1, 0.7, 1) for label in range(_LABEL_COLOURS)]
    return (np.array([(0, 0, 0), *hues]).T * 65535).astype(np.uint16)
