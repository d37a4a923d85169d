"""Resizing, and the 8-bit colour copy of an image that every bit depth is reduced to."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .contrast import channel_range, plain_range, value_range


def resize(picture: NDArray, shape: tuple[int, ...], *, nearest: bool = False) -> NDArray:
    """The picture at `shape[:2]`. Labels need `nearest`."""
    height, width = shape[:2]
    if picture.shape[:2] == (height, width):
        return picture
    if nearest:
        rows = ((np.arange(height) + 0.5) * picture.shape[0] / height).astype(np.intp)
        columns = ((np.arange(width) + 0.5) * picture.shape[1] / width).astype(np.intp)
        return picture.take(rows, 0).take(columns, 1)
    method = cv2.INTER_AREA if height < picture.shape[0] else cv2.INTER_LINEAR
    if method == cv2.INTER_AREA and picture.ndim == 3 and picture.shape[2] > 4:  # OpenCV's limit
        fours = np.split(picture, range(4, picture.shape[2], 4), axis=2)
        return np.dstack([resize(part, shape) for part in fours])
    return cv2.resize(picture, (width, height), interpolation=method)


def as_plane(pixels: NDArray, is_volume: bool) -> NDArray:
    """A volume's planes one below the other, so that they are stretched alike."""
    return pixels.reshape(-1, *pixels.shape[2:]) if is_volume else pixels


def stretch_mask(mask: NDArray[np.bool_], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """The mask at another size, without stairs in its outline."""
    return resize(mask.view(np.uint8) * np.uint8(255), shape) > 127


def shape_with_area(shape: tuple[int, ...], area: float, multiple: int = 1) -> tuple[int, int]:
    """A shape of about that many pixels, in the same proportions, with sides of `multiple`."""
    factor = np.sqrt(area / (shape[0] * shape[1])) / multiple
    height, width = (max(2, round(side * factor)) * multiple for side in shape[:2])
    return height, width


def to_rgb8(
    pixels: NDArray, *, is_rgb: bool = True, ranges: NDArray | None = None
) -> NDArray[np.uint8]:
    """(H, W, 3) bytes that span the image's own range, or given `value_ranges`, for any dtype."""
    spans = value_ranges(pixels, is_rgb=is_rgb) if ranges is None else ranges
    if pixels.ndim == 2:
        return cv2.cvtColor(_stretch(pixels, *spans[0]), cv2.COLOR_GRAY2RGB)
    if is_rgb:
        return _stretch(pixels[..., :3], *spans[0])
    channels = np.dstack([_stretch(pixels[..., at], *span) for at, span in enumerate(spans)])
    # Unrelated channels are spread round the colour wheel, as in a composite.
    hues = np.arange(pixels.shape[2])[:, None] / pixels.shape[2] - np.arange(3) / 3
    tints = np.clip(0.5 + np.cos(2 * np.pi * hues), 0, 1).astype(np.float32)
    mixed = channels @ tints
    span = plain_range(mixed) if ranges is None else (0, 255 * tints.sum(0).max())
    return _stretch(mixed, *span)


def value_ranges(pixels: NDArray, *, is_rgb: bool = True) -> NDArray[np.float64]:
    """Rows of (low, high): one for grey and for RGB, else one a channel."""
    if pixels.ndim == 2 or is_rgb:
        return np.array([value_range(pixels if pixels.ndim == 2 else pixels[..., :3])])
    return np.array([channel_range(pixels[..., index]) for index in range(pixels.shape[2])])


def _stretch(pixels: NDArray, low: float, high: float) -> NDArray[np.uint8]:
    # A table of all values is far quicker, once there are more pixels than values.
    if pixels.dtype == np.uint8:
        return cv2.LUT(np.ascontiguousarray(pixels), _stretch(np.arange(256.0), low, high))
    if pixels.dtype == np.uint16 and pixels.size > 2**17:
        return _stretch(np.arange(65536.0)[None], low, high)[0][pixels]
    stretched = np.empty(pixels.shape, np.uint8)
    for top in range(0, len(pixels), 256):  # in strips, to spare a float copy of a large image
        strip = (pixels[top : top + 256] - low) * (255 / ((high - low) or 1))
        # The offset keeps exact halves, common in integer images, clear of float32 rounding.
        stretched[top : top + 256] = np.clip(strip + 0.5003, 0, 255, out=strip)
    return stretched
