"""Keeps a run within the machine's memory, or says early that it cannot."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TypeVar

import psutil

from ..common.errors import InputError
from ..images.item import Collection
from .job import Job

Value = TypeVar("Value")
READING_BYTES = 12  # a pixel
_LISTING_BYTES = 40
_WORKING_BYTES = 2.5e9  # for all images that are in work together
_WORKING_SHARE = 1 / 3  # of the memory, where that is less
_OWN_GROUPS, _ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """The machine's memory in bytes, or what a container or a batch job allows of it."""
    limits = [psutil.virtual_memory().total]
    for file in _limit_files():
        with suppress(OSError, ValueError):  # a group without a limit has no file, or says "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """Of this process's cgroups and all above them. Dask reads the top one, and so misses Slurm."""
    with suppress(OSError):  # only Linux has them
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = PurePosixPath(path.lstrip("/"))
            for group in (own, *own.parents):
                if not controllers:  # version 2
                    yield _ALL_GROUPS / group / "memory.max"
                elif "memory" in controllers.split(","):
                    yield _ALL_GROUPS / "memory" / group / "memory.limit_in_bytes"


def at_once(images: Collection, bytes_a_pixel: float) -> int:
    """How many of the images may be in work together, however many cores there are."""
    return fitting(max(math.prod(item.shape) for item in images) * bytes_a_pixel)


def fitting(size: float) -> int:
    """How many pieces of so many bytes may be in work together."""
    return max(1, int(min(_WORKING_BYTES, _WORKING_SHARE * memory_limit()) / size))


def check_room(size: float, what: str, advice: str) -> None:
    if size > (total := memory_limit()):
        raise InputError(
            f"{what} would take about {size / 1e9:,.1f} GB, and this process may use "
            f"{total / 1e9:,.1f} GB of memory. {advice}"
        )


def listed(
    pictures: Sequence[Value], images: Collection, bytes_a_pixel: float, one: str
) -> list[Value]:
    """All pictures at once, if they fit. `one` names the result's method for a single one."""
    size = bytes_a_pixel * sum(math.prod(item.shape) for item in images if not item.is_large)
    check_room(size, "This list", f"Take one at a time with .{one}(index), or save the result.")
    return Job().map(pictures.__getitem__, len(pictures), at_once=at_once(images, _LISTING_BYTES))
