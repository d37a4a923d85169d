"""How much input is taken. Sizes are checked from headers, before any pixel is decoded."""

import math

from ..common.errors import InputError
from .axes import channel_count, lead_shape

MIN_SIDE = 16
MAX_PIXELS = 150_000_000
MAX_CHANNELS = 64
MAX_VALUES = 8 * MAX_PIXELS  # in one image, or in one piece of a file that is decoded as a whole
MAX_ITEMS = 100_000
PIXEL_LIMIT = f"over the limit of {MAX_PIXELS // 10**6} megapixels"


def checked_size(
    shape: tuple[int, ...], axes: str, name: str, least: int = MIN_SIDE
) -> tuple[int, int]:
    """The rows and columns of an array's images, if it is within all limits."""
    height, width = shape[axes.index("Y")], shape[axes.index("X")]
    size, channels = f"{name} is {height} x {width} pixels", channel_count(shape, axes)
    if min(height, width) < least:
        raise InputError(f"{size}: too small. Each side needs at least {least}.")
    if height * width > MAX_PIXELS:
        raise InputError(f"{size}: {PIXEL_LIMIT}.")
    if not 0 < channels <= MAX_CHANNELS:
        raise InputError(
            f"{name} has {channels} channels, and the limit is 1 to {MAX_CHANNELS}. "
            f"If they are planes, give its axes as {axes.replace('C', 'Z')}."
        )
    if height * width * channels > MAX_VALUES:
        raise InputError(f"{size} of {channels} channels: over the limit of {MAX_VALUES:,} values.")
    check_count(math.prod(lead_shape(shape, axes)), name)
    return height, width


def check_count(count: int, name: str) -> None:
    if count > MAX_ITEMS:
        raise InputError(f"{name} has {count:,} images: over the limit of {MAX_ITEMS:,}.")


def check_piece(shape: tuple[int, ...]) -> None:
    """For a page, tile or chunk, which a header can make far larger than the image."""
    if math.prod(shape) > MAX_VALUES:
        raise InputError(f"it is stored in pieces of {shape}, over the limit of {MAX_VALUES:,}")
