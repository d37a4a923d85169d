"""Reading and writing image files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import tifffile
from natsort import natsorted, ns
from numpy.typing import NDArray
from PIL import ExifTags, Image

from .errors import InputError

TIFF_SUFFIXES = {".tif", ".tiff"}
IMAGE_SUFFIXES = TIFF_SUFFIXES | {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".gif"}


def list_images(folder: Path) -> list[Path]:
    """The folder's image files in natural order, without hidden ones."""
    with reading(folder):
        paths = [
            path
            for path in folder.iterdir()
            if path.suffix.lower() in IMAGE_SUFFIXES
            and not path.name.startswith(".")
            and not path.is_dir()
        ]
    if not paths:
        raise InputError(f"No images in {folder}. Looked for {', '.join(sorted(IMAGE_SUFFIXES))}.")
    return natsorted(paths, key=lambda path: (path.stem, path.suffix), alg=ns.IGNORECASE)


def read_layout(path: Path) -> tuple[tuple[int, ...], str]:
    """The shape and axes of what `read_pixels` will return, from the header alone."""
    with reading(path):
        if path.suffix.lower() in TIFF_SUFFIXES:
            with tifffile.TiffFile(path) as tiff:
                return tiff.series[0].shape, tiff.series[0].axes
        with Image.open(path) as image:
            width, height = image.size
            # Pillow decodes a whole PNG in search of EXIF data, unless it is asked like this.
            turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) > 4
            if turned and not image.has_transparency_data:
                height, width = width, height
        return (height, width, 3), "YXS"


def read_pixels(path: Path) -> NDArray:
    """The file's pixels in its own bit depth, upright, with colours in RGB(A) order."""
    with reading(path):
        if path.suffix.lower() in TIFF_SUFFIXES:
            return tifffile.imread(path)
        with Image.open(path) as image:
            has_alpha = image.has_transparency_data
        flags = cv2.IMREAD_UNCHANGED if has_alpha else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
        if pixels is None:
            raise ValueError("its pixel data is damaged")
        return _swap_red_and_blue(np.atleast_3d(pixels))


def write_image(path: Path, pixels: NDArray) -> None:
    """Write (H, W) or (H, W, C) pixels as a TIFF or a PNG, by the path's suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in TIFF_SUFFIXES:
        tifffile.imwrite(path, pixels, compression="zlib")
    else:
        cv2.imencode(path.suffix, _swap_red_and_blue(np.atleast_3d(pixels)))[1].tofile(path)


def write_stack(path: Path, draw: Callable[[int], NDArray], count: int) -> None:
    """Write (H, W) planes as one TIFF with a time axis, holding one at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    first = draw(0)
    tifffile.imwrite(
        path,
        map(draw, range(count)),
        shape=(count, *first.shape),
        dtype=first.dtype,
        photometric="minisblack",
        compression="zlib",
        metadata={"axes": "TYX"},
    )


def _swap_red_and_blue(pixels: NDArray) -> NDArray:
    if pixels.shape[2] < 3:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong inside becomes an `InputError` that names the file."""
    try:
        yield
    except Image.UnidentifiedImageError:
        raise InputError(f"Cannot read {path}: it is damaged, or not an image.") from None
    except Exception as error:  # each decoder has exception types of its own
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None
