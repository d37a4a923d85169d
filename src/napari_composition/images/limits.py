"""How much input is taken. Sizes are checked from headers, before any pixel is decoded."""

import math

from ..common.errors import InputError
from .axes import channel_count, image_shape, lead_shape

MIN_SIDE = 16
MAX_PIXELS = 150_000_000
MAX_CHANNELS = 64
MAX_VALUES = 8 * MAX_PIXELS  # in one image or volume, or in a piece of a file that is decoded whole
MAX_ITEMS = 100_000
# For a task that can work through tiles. Each counts the pixels of one image or volume.
TILED_PIXELS = 25_000_000  # a larger one is never worked on whole
LARGE_PIXELS = 64_000_000  # nor is any picture of a larger one held whole
MAX_TILED_PIXELS = 20_000_000_000
PIXEL_LIMIT = f"over the limit of {MAX_PIXELS // 10**6} megapixels"
_WIDER = "Only Find objects takes more, from a TIFF, a Zarr or an array."


def checked_size(
    shape: tuple[int, ...],
    axes: str,
    name: str,
    least: int = MIN_SIDE,
    volumes: bool = False,
    tiles: bool = False,
) -> tuple[int, ...]:
    """The shape of an array's images, if it is within all limits. With `tiles`, those are wider."""
    sides, channels = image_shape(shape, axes, volumes), channel_count(shape, axes)
    height, width = sides[-2:]
    size = f"{name} is {' x '.join(map(str, sides))} pixels"
    if min(height, width) < least:
        raise InputError(f"{size}: too small. Each side needs at least {least}.")
    if tiles and math.prod(sides) > MAX_TILED_PIXELS:
        raise InputError(f"{size}: over the limit of {MAX_TILED_PIXELS // 10**9} gigapixels.")
    if height * width > MAX_PIXELS and not tiles:
        raise InputError(f"{size}: {PIXEL_LIMIT}. {_WIDER}")
    if not 0 < channels <= MAX_CHANNELS:
        raise InputError(
            f"{name} has {channels} channels, and the limit is 1 to {MAX_CHANNELS}. "
            f"If they are planes, give its axes as {axes.replace('C', 'Z')}."
        )
    if math.prod(sides) * channels > MAX_VALUES and not tiles:
        each = f" of {channels} channels" * (channels > 1)
        raise InputError(f"{size}{each}: over the limit of {MAX_VALUES:,} values. {_WIDER}")
    check_count(math.prod(lead_shape(shape, axes, volumes)), name)
    return sides


def needs_tiles(shape: tuple[int, ...]) -> bool:
    return math.prod(shape) > TILED_PIXELS


def is_large(shape: tuple[int, ...]) -> bool:
    return math.prod(shape) > LARGE_PIXELS


def check_count(count: int, name: str) -> None:
    if count > MAX_ITEMS:
        raise InputError(f"{name} has {count:,} images: over the limit of {MAX_ITEMS:,}.")


def check_piece(shape: tuple[int, ...]) -> None:
    """For a page, tile or chunk, which a header can make far larger than the image."""
    if math.prod(shape) > MAX_VALUES:
        raise InputError(f"it is stored in pieces of {shape}, over the limit of {MAX_VALUES:,}")
