"""Keeps a run within the machine's memory, or says early that it cannot."""

from collections.abc import Sequence
from typing import TypeVar

import psutil

from .errors import InputError
from .intake import Collection
from .job import Job

Value = TypeVar("Value")
READING_BYTES = 12  # a pixel
_LISTING_BYTES = 40
_WORKING_BYTES = 2.5e9  # for all images that are in work together


def at_once(images: Collection, bytes_a_pixel: float) -> int:
    """How many of the images may be in work together, however many cores there are."""
    largest = max(item.shape[0] * item.shape[1] for item in images)
    return max(1, int(_WORKING_BYTES / (largest * bytes_a_pixel)))


def check_room(size: float, what: str, advice: str) -> None:
    if size > (total := psutil.virtual_memory().total):
        raise InputError(
            f"{what} would take about {size / 1e9:,.0f} GB, and this machine has "
            f"{total / 1e9:.0f} GB of memory. {advice}"
        )


def listed(
    pictures: Sequence[Value], images: Collection, bytes_a_pixel: float, one: str
) -> list[Value]:
    """All pictures at once, if they fit. `one` names the result's method for a single one."""
    size = bytes_a_pixel * sum(item.shape[0] * item.shape[1] for item in images)
    check_room(size, "This list", f"Take one at a time with .{one}(index), or save the result.")
    return Job().map(pictures.__getitem__, len(pictures), at_once=at_once(images, _LISTING_BYTES))
