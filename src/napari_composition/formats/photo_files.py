"""PNG, JPEG and their like. Pillow reads the header, and OpenCV the pixels at their full depth."""

from collections import deque
from io import BytesIO
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ..common.errors import InputError
from ..images.limits import MAX_PIXELS, PIXEL_LIMIT
from ..images.orientation import TAG, turned_upright
from ..images.stack import Stack
from .metadata import Metadata, exif_block

_ANIMATED = ("GIF", "PNG", "WEBP")  # a JPEG's further pictures are previews and depth maps
_RECENT = 8  # threads ask for frames slightly out of order, and going back means starting again

# Pillow warns of a bomb from 89 megapixels, which is less than some cameras take.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def open_photo(source: Path | bytes) -> Stack:
    with _open(source) as image:
        width, height = image.size
        # Pillow decodes a whole PNG in search of EXIF data, unless it is asked like this.
        orientation = Image.Image.getexif(image).get(TAG)
        has_alpha = image.has_transparency_data
        is_grey = Image.getmodebase(image.mode) == "L" and image.mode != "P"
        count = getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1
    if count > 1:
        stack = Stack((count, height, width, 3), "TYXS", _Animation(source).read)
    else:
        shape = (height, width) if is_grey and not has_alpha else (height, width, 3 + has_alpha)
        stack = Stack(shape, "YXS"[: len(shape)], lambda _: _decode(source, has_alpha))
    return turned_upright(stack, orientation)


def read_indices(path: Path) -> NDArray:
    """A label image, upright. Its palette, if it has one, is only for show."""
    with _open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image))


def write_photo(path: Path, pixels: NDArray, orientation: int, metadata: Metadata) -> None:
    """In the format of the path's suffix, with pixels that are stored in that orientation."""
    tags = metadata.tags | ({TAG: orientation} if orientation > 1 else {})
    given = {
        cv2.IMAGE_METADATA_EXIF: exif_block(tags) if tags else b"",
        cv2.IMAGE_METADATA_ICCP: metadata.profile,
    }
    kinds = [kind for kind, block in given.items() if block]
    blocks = [np.frombuffer(given[kind], np.uint8) for kind in kinds]
    cv2.imencodeWithMetadata(path.suffix, _swap_red_and_blue(pixels), kinds, blocks)[1].tofile(path)


def _open(source: Path | bytes) -> Image.Image:
    try:
        return Image.open(source if isinstance(source, Path) else BytesIO(source))
    except Image.UnidentifiedImageError:
        raise InputError("it is damaged, or not an image") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"it is {PIXEL_LIMIT}") from None


def _decode(source: Path | bytes, has_alpha: bool) -> NDArray:
    data = source.read_bytes() if isinstance(source, Path) else source
    opaque = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    flags = cv2.IMREAD_UNCHANGED if has_alpha else opaque
    if (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is None:
        raise InputError("its pixel data is damaged")
    return _swap_red_and_blue(pixels)


def _swap_red_and_blue(pixels: NDArray) -> NDArray:
    if pixels.ndim == 2 or pixels.shape[2] < 3:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


class _Animation:
    """Any frame, from any thread. Each is drawn over the one before it."""

    def __init__(self, source: Path | bytes) -> None:
        self._source, self._lock = source, Lock()
        self._image: Image.Image | None = None
        self._recent: deque[NDArray] = deque(maxlen=_RECENT)
        self._next = 0

    def read(self, number: int) -> NDArray:
        with self._lock:
            if self._image is None or number < self._next - len(self._recent):
                source = self._source  # as bytes, so that no file stays open
                self._image = _open(source.read_bytes() if isinstance(source, Path) else source)
                self._recent.clear()
                self._next = 0
            while self._next <= number:
                self._image.seek(self._next)
                is_deep = self._image.mode.startswith("I")
                self._recent.append(
                    np.array(self._image if is_deep else self._image.convert("RGB"))
                )
                self._next += 1
            return self._recent[number - self._next]
