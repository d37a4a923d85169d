"""PNG, JPEG and their like. Pillow reads the header, and OpenCV pixels that may be deep."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence

from ..common.errors import InputError
from ..images.limits import MAX_PIXELS, PIXEL_LIMIT
from ..images.orientation import TAG, of_tag
from ..images.stack import Stack
from .frames import FrameArray, FrameSeeker
from .metadata import Metadata, exif_block

_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # a JPEG's further pictures are previews and depth maps
_BY_OPENCV = ("PNG", "JPEG2000", "PPM", "JPEG", "MPO", "BMP", "WEBP")  # deep, or quicker

# Pillow warns of a bomb from 89 megapixels, which is less than some cameras take.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def open_photo(source: Path | bytes) -> Stack:
    with _open(source) as image:
        # Pillow decodes a whole PNG in search of EXIF data, unless it is asked like this.
        orientation = of_tag(Image.Image.getexif(image).get(TAG))
        count = getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1
        by_opencv, size = image.format in _BY_OPENCV, (image.height, image.width)
        mode = "RGBA" if image.has_transparency_data else "RGB"
        is_grey = Image.getmodebase(image.mode) == "L" and image.mode != "P"
        mode = "RGB" if count > 1 else "L" if is_grey and mode == "RGB" else mode

    def decode(_: int) -> NDArray:
        return _decode(source, mode) if by_opencv else next(_frames(source, mode))

    if count > 1:
        frames = FrameArray((count, *size, 3), FrameSeeker(lambda _: _frames(source, mode)), 1)
    else:
        frames = FrameArray(size if mode == "L" else (*size, len(mode)), decode)
    axes = "YX" if mode == "L" else "T" * (count > 1) + "YXS"
    return Stack([frames], axes, orientation=orientation)


def read_indices(path: Path) -> NDArray:
    """A label image, upright. Its palette, if it has one, is only for show."""
    with _open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image))


def write_photo(
    path: Path, pixels: NDArray, orientation: int, metadata: Metadata, quality: int | None = None
) -> None:
    """In the format of the path's suffix, with pixels that are stored in that orientation.

    `quality` is for JPEG. From 90 on, colour keeps its full resolution too.
    """
    tags = metadata.tags | ({TAG: orientation} if orientation > 1 else {})
    given = {
        cv2.IMAGE_METADATA_EXIF: exif_block(tags) if tags else b"",
        cv2.IMAGE_METADATA_ICCP: metadata.profile,
    }
    kinds = [kind for kind, block in given.items() if block]
    blocks = [np.frombuffer(given[kind], np.uint8) for kind in kinds]
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if quality else []
    if quality and quality >= 90:
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    stored = _swap_red_and_blue(pixels)
    cv2.imencodeWithMetadata(path.suffix, stored, kinds, blocks, options)[1].tofile(path)


def _open(source: Path | bytes) -> Image.Image:
    try:
        return Image.open(source if isinstance(source, Path) else BytesIO(source))
    except Image.UnidentifiedImageError:
        raise InputError("it is damaged, or not an image") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"it is {PIXEL_LIMIT}") from None


def _bytes(source: Path | bytes) -> bytes:
    return source.read_bytes() if isinstance(source, Path) else source


def _frames(source: Path | bytes, mode: str) -> Iterator[NDArray]:
    for frame in ImageSequence.Iterator(_open(_bytes(source))):  # so that no file stays open
        is_deep = frame.mode.startswith("I")
        yield np.dstack([np.array(frame)] * 3) if is_deep else np.array(frame.convert(mode))


def _decode(source: Path | bytes, mode: str) -> NDArray:
    colour = cv2.IMREAD_GRAYSCALE if mode == "L" else cv2.IMREAD_COLOR
    opaque = cv2.IMREAD_ANYDEPTH | colour | cv2.IMREAD_IGNORE_ORIENTATION
    flags = cv2.IMREAD_UNCHANGED if mode == "RGBA" else opaque
    if (pixels := cv2.imdecode(np.frombuffer(_bytes(source), np.uint8), flags)) is None:
        raise InputError("its pixel data is damaged")
    if pixels.ndim == 2 and mode != "L":  # grey with one transparent value
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGBA)
    return _swap_red_and_blue(pixels)


def _swap_red_and_blue(pixels: NDArray) -> NDArray:
    if pixels.ndim == 2 or pixels.shape[2] < 3:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
