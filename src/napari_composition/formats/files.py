"""Finding, reading and writing image files."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import cast

import numpy as np
from natsort import natsorted, ns
from numpy.typing import NDArray

from ..common.errors import InputError
from ..images.axes import channel_count, lead_shape
from ..images.item import Item
from ..images.limits import checked_size
from ..images.orientation import as_stored
from ..images.stack import Stack
from .metadata import NO_METADATA, Metadata, photo_metadata, tiff_metadata
from .photo_files import open_photo, read_indices, write_photo
from .tiff_files import open_tiff
from .tiff_writing import write_tiff
from .zarr_files import open_zarr

TIFF_SUFFIXES = {".tif", ".tiff", ".btf", ".tf8"}
_PHOTO_SUFFIXES = ".png .jpg .jpeg .jpe .jfif .bmp .webp .gif .jp2 .pgm .ppm .pnm"
IMAGE_SUFFIXES = TIFF_SUFFIXES | set(_PHOTO_SUFFIXES.split())
# Images that cannot be read. They are listed all the same, so that none is lost without a word.
_FOREIGN = (
    ".heic .heif .avif .jxl .psd .xcf .tga .pcx .exr .hdr .j2k .pbm "
    ".dng .cr2 .cr3 .nef .arw .orf .raf .rw2 .pef .srw .raw "
    ".czi .lsm .zvi .nd2 .lif .lof .oib .oif .oir .vsi .ims .ics .dv .r3d .stk .ipl .sld "
    ".svs .ndpi .scn .mrxs .qptiff .bif .dm3 .dm4 .mrc .emd .ser .dcm .nii .nrrd .mha .fits .fit"
)
FOREIGN_SUFFIXES = set(_FOREIGN.split())


def is_zarr(path: Path) -> bool:
    """A Zarr folder, or an array or image inside one."""
    marks = ("zarr.json", ".zarray", ".zgroup")
    return path.is_dir() and any((path / mark).exists() for mark in marks)


def states_axes(path: Path) -> bool:
    """Whether the format can hold an array of any axes, which the user may then name."""
    return path.suffix.lower() in TIFF_SUFFIXES or is_zarr(path)


def expanded(source: str | PathLike[str]) -> list[Path]:
    """The images in a folder, or else the path itself."""
    path = Path(source).expanduser().absolute()
    with reading(path):
        is_folder = path.is_dir() and not is_zarr(path)
    return list_images(path) if is_folder else [path]


def list_images(folder: Path) -> list[Path]:
    """The folder's images in natural order, without hidden ones."""
    with reading(folder):
        paths = [path for path in folder.iterdir() if _is_image(path)]
    if not paths:
        raise InputError(f"No images in {folder}. Looked for {', '.join(sorted(IMAGE_SUFFIXES))}.")
    # Names that count as equal, such as 1 and 01, keep one order on every file system.
    return natsorted(sorted(paths), key=lambda path: (path.stem, path.suffix), alg=ns.IGNORECASE)


def _is_image(path: Path) -> bool:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.name.startswith("."):
        return False
    if path.is_dir():
        return suffix == ".zarr"
    return suffix in IMAGE_SUFFIXES or suffix in FOREIGN_SUFFIXES


def open_stacks(path: Path, axes: str | None = None, data: bytes | None = None) -> list[Stack]:
    """What a file holds, from its header alone. `data` stands in for a file on another machine."""
    suffix, source = path.suffix.lower(), path if data is None else data
    with reading(path):
        if suffix in TIFF_SUFFIXES:
            stacks = open_tiff(source, axes)
        elif suffix in FOREIGN_SUFFIXES or suffix == ".gz":
            raise InputError(f"{suffix} files are not supported. Export it as TIFF or PNG")
        elif data is None and path.is_dir():
            stacks = [open_zarr(path, axes)]
        else:
            stacks = [open_photo(source)]
    return [replace(stack, read=_naming(path, stack.read)) for stack in stacks]


def read_pixels(path: Path) -> NDArray:
    """All images of a file at once, upright and in their own bit depth, with channels last."""
    stack, *others = open_stacks(path)
    if others:
        raise InputError(f"{path.name} holds {1 + len(others)} series of images, not one.")
    checked_size(stack.shape, stack.axes, path.name, least=1)
    planes = np.array([stack.read(number) for number in range(stack.count)])
    return planes.reshape(lead_shape(stack.shape, stack.axes) + planes.shape[1:])


def read_labels(path: Path) -> NDArray:
    if path.suffix.lower() in TIFF_SUFFIXES:
        pixels, [stack] = read_pixels(path), open_stacks(path)
        has_channels = "C" in stack.axes and channel_count(stack.shape, stack.axes) > 1
        return pixels.max(-1) if has_channels else pixels  # strokes on any channel count
    with reading(path):
        return read_indices(path)


def fingerprint(path: Path) -> tuple[Hashable, ...]:
    """Changes whenever the file does, or any file of a Zarr folder."""
    with reading(path):
        states = [each.stat() for each in ([path, *path.rglob("*")] if path.is_dir() else [path])]
    return path, max(state.st_mtime_ns for state in states), sum(state.st_size for state in states)


def read_metadata(item: Item, pixels: NDArray) -> Metadata:
    """What the image's file says of its colours and camera, as it holds for `pixels` made from it.

    There is none for arrays and videos, nor for a file that has gone since it was read.
    """
    if (path := item.origin.path) is None or item.rate or path.is_dir():
        return NO_METADATA
    read = tiff_metadata if path.suffix.lower() in TIFF_SUFFIXES else photo_metadata
    try:
        with reading(path):
            # On another machine there is no such file, but the item's loader holds its bytes.
            held = cast(partial, item.pack()).args[-1] if item.pack else None
            with BytesIO(held) if held else path.open("rb") as file:
                found = read(file)
    except InputError:
        return NO_METADATA
    stored = (pixels.swapaxes(0, 1) if item.origin.orientation > 4 else pixels).shape
    return found.fitted(stored, is_rgb=item.is_rgb, is_resized=pixels.shape[:2] != item.shape)


def write_image(
    path: Path,
    pixels: NDArray,
    like: Item | None = None,
    *,
    is_labels: bool = False,
    metadata: Metadata = NO_METADATA,
) -> None:
    """Write (H, W) or (H, W, C) pixels as a TIFF or a PNG, by the path's suffix.

    `like` is the image that they cover. They are stored turned as its file is, under the same
    EXIF tag, so that the two line up whether or not a program heeds that tag.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in TIFF_SUFFIXES:
        write_tiff(path, [pixels], {}, like, is_labels=is_labels, metadata=metadata)
    else:
        orientation = like.origin.orientation if like else 1
        write_photo(path, as_stored(pixels, orientation), orientation, metadata)


def write_stack(
    path: Path, draw: Callable[[int], NDArray], count: int, like: Item | None = None
) -> None:
    """Write (H, W) planes as one TIFF with a time axis, holding one at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_tiff(path, map(draw, range(count)), {"T": count}, like)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong inside becomes an `InputError` that names the file."""
    try:
        yield
    except Exception as error:  # each decoder has exception types of its own
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"Cannot read {path}: {reason}.") from None


def _naming(path: Path, read: Callable[[int], NDArray]) -> Callable[[int], NDArray]:
    def named(number: int) -> NDArray:
        with reading(path):
            return read(number)

    return named
