"""Finding, reading and writing image files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from io import BytesIO
from os import PathLike
from pathlib import Path

import numpy as np
from natsort import natsorted, ns
from numpy.typing import NDArray

from ..common.errors import InputError
from ..images.axes import Window, fitted, lead_shape
from ..images.item import Item, refuse
from ..images.limits import checked_size
from ..images.orientation import as_stored
from ..images.stack import Stack
from .czi_files import open_czi
from .dicom_files import DICOM_SUFFIXES, open_dicom
from .metadata import NO_METADATA, Metadata, photo_metadata, tiff_metadata
from .microscope_files import open_lif, open_mrc, open_nd2
from .photo_files import open_photo, read_indices, write_photo
from .tiff_files import open_tiff
from .tiff_writing import write_tiff
from .zarr_files import images_in, is_zarr, open_zarr

TIFF_SUFFIXES = {".tif", ".tiff", ".btf", ".tf8"}
_PHOTO_SUFFIXES = (
    ".png .jpg .jpeg .jpe .jfif .bmp .webp .gif .avif .jp2 .j2k .tga .pcx .pbm .pgm .ppm .pnm"
)
IMAGE_SUFFIXES = TIFF_SUFFIXES | set(_PHOTO_SUFFIXES.split())
_HEIC_SUFFIXES = (".heic", ".heif")
_READERS = {
    ".czi": open_czi,
    ".nd2": open_nd2,
    ".lif": open_lif,
    ".mrc": open_mrc,
    ".mrcs": open_mrc,
}
_SCIENTIFIC_SUFFIXES = {*_READERS, *DICOM_SUFFIXES}
EXTRA_SUFFIXES = {*_SCIENTIFIC_SUFFIXES, *_HEIC_SUFFIXES}  # these need the formats extra
# Images that cannot be read. They are listed all the same, so that none is lost without a word.
_FOREIGN = (
    ".jxl .psd .xcf .exr .hdr .dng .cr2 .cr3 .nef .arw .orf .raf .rw2 .pef .srw .raw "
    ".lsm .zvi .lof .oib .oif .oir .vsi .ims .ics .dv .r3d .stk .ipl .sld "
    ".svs .ndpi .scn .mrxs .qptiff .bif .dm3 .dm4 .emd .ser .nii .nrrd .mha .fits .fit"
)
FOREIGN_SUFFIXES = set(_FOREIGN.split())


def states_axes(path: Path) -> bool:
    """Whether the format can hold an array of any axes, which the user may then name."""
    return path.suffix.lower() in TIFF_SUFFIXES | _SCIENTIFIC_SUFFIXES or is_zarr(path)


def expanded(source: str | PathLike[str]) -> list[Path]:
    """The images in a folder or a Zarr group, or else the path itself."""
    path = Path(source).expanduser().absolute()
    with reading(path):
        is_folder = path.is_dir() and not is_zarr(path)
    paths = list_images(path) if is_folder else [path]
    return [image for each in paths for image in (images_in(each) or [each])]


def list_images(folder: Path) -> list[Path]:
    """The folder's images in natural order, without hidden ones."""
    with reading(folder):
        paths = [path for path in folder.iterdir() if _is_image(path)]
    if not paths:
        known = ", ".join(sorted(IMAGE_SUFFIXES | EXTRA_SUFFIXES))
        raise InputError(f"No images in {folder}. Looked for {known}.")
    # Names that count as equal, such as 1 and 01, keep one order on every file system.
    return natsorted(sorted(paths), key=lambda path: (path.stem, path.suffix), alg=ns.IGNORECASE)


def _is_image(path: Path) -> bool:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.name.startswith("."):
        return False
    if path.is_dir():
        return suffix == ".zarr"
    return suffix in IMAGE_SUFFIXES or suffix in EXTRA_SUFFIXES or suffix in FOREIGN_SUFFIXES


def open_stacks(
    path: Path, axes: str | None = None, data: bytes | None = None, volumes: bool = False
) -> list[Stack]:
    """What a file holds, from its header alone. `data` stands in for a file on another machine."""
    suffix, source = path.suffix.lower(), path if data is None else data
    with reading(path):
        if suffix in TIFF_SUFFIXES:
            stacks = open_tiff(source, axes)
        elif suffix in _SCIENTIFIC_SUFFIXES:
            with _needing_extra(suffix):
                stacks = _open_scientific(path, axes, volumes)
        elif suffix in FOREIGN_SUFFIXES or suffix == ".gz":
            raise InputError(f"{suffix} files are not supported. Export it as TIFF or PNG")
        elif data is None and path.is_dir():
            stacks = [open_zarr(path, axes)]
        else:
            if suffix in _HEIC_SUFFIXES:
                with _needing_extra(suffix):
                    import_module("pi_heif").register_heif_opener()
            stacks = [open_photo(source)]
    return [replace(stack, reading=partial(reading, path), volumes=volumes) for stack in stacks]


def _open_scientific(path: Path, axes: str | None, volumes: bool) -> list[Stack]:
    if read := _READERS.get(path.suffix.lower()):
        stacks = read(path)
    else:
        stacks = open_dicom(path, volumes and "Z" in (axes or "Z"))
    if not stacks:
        raise InputError("it holds no image")
    return [
        replace(
            at, axes=fitted(axes or at.axes, at.arrays[0].shape, "it"), files=at.files or (path,)
        )
        for at in stacks
    ]


@contextmanager
def _needing_extra(suffix: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{suffix} files need {error.name}, from the formats extra. "
            'Run pip install ".[formats]" in the folder of napari-composition'
        ) from None


@dataclass(frozen=True)
class ImageFile:
    """The `load` of a file with one image. A pickled one holds the file's bytes as its `data`."""

    path: Path
    axes: str | None
    volumes: bool
    data: bytes | None = field(default=None, repr=False)
    carries_file = True

    def __call__(self, window: Window = (), level: int = 0) -> NDArray:
        stack = open_stacks(self.path, self.axes, self.data, self.volumes)[0]
        # The file may have been replaced since it was listed.
        checked_size(stack.shape, stack.axes, self.path.name, volumes=self.volumes)
        return stack.read(0, window, level)

    def __reduce__(self) -> tuple:
        try:
            with reading(self.path):
                data = self.data or self.path.read_bytes()
        except InputError as error:
            return partial, (refuse, str(error))
        return ImageFile, (self.path, self.axes, self.volumes, data)


def read_pixels(path: Path) -> NDArray:
    """All images of a file at once, upright and in their own bit depth, with channels last."""
    return _read_whole(path)[0]


def read_labels(path: Path) -> NDArray:
    """A label image or volume, or a stack of them."""
    if path.suffix.lower() in TIFF_SUFFIXES:
        pixels, stack = _read_whole(path)
        return pixels if stack.is_rgb else pixels.max(-1)  # strokes on any channel count
    with reading(path):
        return read_indices(path)


def _read_whole(path: Path) -> tuple[NDArray, Stack]:
    stack, *others = open_stacks(path)
    if others:
        raise InputError(f"{path.name} holds {1 + len(others)} series of images, not one.")
    checked_size(stack.shape, stack.axes, path.name, least=1, volumes=True)
    planes = np.array([stack.read(number) for number in range(stack.count)])
    return planes.reshape(lead_shape(stack.shape, stack.axes) + planes.shape[1:]), stack


def read_metadata(item: Item, pixels: NDArray) -> Metadata:
    """What the image's file says of its colours and camera, as it holds for `pixels` made from it.

    There is none for arrays and videos, nor for a file that has gone since it was read.
    """
    if (path := item.origin.path) is None or item.rate or path.is_dir():
        return NO_METADATA
    read = tiff_metadata if path.suffix.lower() in TIFF_SUFFIXES else photo_metadata
    try:
        with reading(path):
            held = item.load.data if isinstance(item.load, ImageFile) else None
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
    quality: int | None = None,
) -> None:
    """Write (H, W) or (H, W, C) pixels as a TIFF, a PNG or a JPEG, by the path's suffix.

    `like` is the image that they cover. They are stored turned as its file is, under the same
    EXIF tag, so that the two line up whether or not a program heeds that tag. Those of a volume
    are (D, H, W) or (D, H, W, C), and need a TIFF.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_labels and pixels.max() >= 2**16:
        pixels, is_labels = pixels.astype(np.uint32), False  # the widest that OME-TIFF holds
    if like and like.is_volume and pixels.ndim > 2:
        if path.suffix not in TIFF_SUFFIXES:
            raise InputError(f"{like.name} is a volume, which needs a TIFF, not {path.name}.")
        write_tiff(path, pixels, {"Z": len(pixels)}, like, is_labels=is_labels, metadata=metadata)
    elif path.suffix in TIFF_SUFFIXES:
        write_tiff(path, [pixels], {}, like, is_labels=is_labels, metadata=metadata)
    else:
        orientation = like.origin.orientation if like else 1
        write_photo(path, as_stored(pixels, orientation), orientation, metadata, quality)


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
