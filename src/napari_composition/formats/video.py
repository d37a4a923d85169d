"""A video is a collection whose items are its frames, in order and of one size."""

from collections.abc import Callable
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..images.item import Collection, Item
from ..images.pixels import to_rgb8, value_ranges
from .intake import array_items, as_collection
from .video_files import VIDEO_SUFFIXES

_SURVEYED_FRAMES = 9


def as_video(video: Any, axes: str | None = None) -> Collection:
    """Take an array (T, H, W[, C]), a video file, a TIFF stack, a folder or a list of frames."""
    is_array = hasattr(video, "shape") and not isinstance(video, Item)
    frames = tuple(array_items(video, "frame", axes)) if is_array else as_collection(video, axes)
    return checked(frames)


def is_video_file(source: Any) -> bool:
    return isinstance(source, str | PathLike) and Path(source).suffix.lower() in VIDEO_SUFFIXES


def _check_one_way(frames: Collection) -> None:
    """Planes that were picked from a larger stack may run along any one of its axes."""
    for _, group in groupby(
        frames, lambda item: (item.origin.path, item.origin.name, item.origin.lead)
    ):
        origins = [item.origin for item in group]
        if len(lead := origins[0].lead) > 1:
            places = np.unravel_index([origin.plane for origin in origins], lead)
            check_one_time_axis(tuple(len(set(along)) for along in places))


def check_one_time_axis(lead: tuple[int, ...]) -> None:
    counts = [size for size in lead if size > 1]
    if len(counts) > 1:
        raise InputError(
            f"A video has one axis of frames, but this has {' x '.join(map(str, counts))} planes. "
            "Choose one plane for each time, project over z, or give the axes, such as TCYX."
        )


def checked(frames: Collection, least: int = 2, purpose: str = "A video") -> Collection:
    """The frames, if there are at least `least` of them and they have one size."""
    if len(frames) < least:
        found = "is a single frame" if len(frames) == 1 else f"has only {len(frames)}"
        name = frames[0].path.name if frames[0].rate and frames[0].path else "this"
        raise InputError(f"{purpose} needs at least {least} frames, but {name} {found}.")
    if len({item.path for item in frames if item.rate}) > 1:
        raise InputError("These are several video files. Give one at a time.")
    _check_one_way(frames)
    first = frames[0]
    if odd := next((item for item in frames if item.shape != first.shape), None):
        raise InputError(
            f"The frames of a video have one size, but {first.name} is {first.shape} pixels "
            f"and {odd.name} is {odd.shape}."
        )
    return frames


def rgb_reader(frames: Collection) -> Callable[[int], NDArray[np.uint8]]:
    """Reads any frame in 8-bit colour. One range serves all, so that empty frames stay dark."""
    is_rgb = frames[0].is_rgb
    surveyed = np.unique(np.linspace(0, len(frames) - 1, _SURVEYED_FRAMES).astype(int))
    first = frames[0].read(may_be_constant=True)

    def pixels(index: int) -> NDArray:
        values = frames[index].read(may_be_constant=True)
        if values.dtype != first.dtype or not (is_rgb or values.shape == first.shape):
            raise InputError(
                f"{frames[index].name} has another bit depth or other channels than "
                f"{frames[0].name}. The frames of a video must be alike."
            )
        return values

    ranges = np.array([value_ranges(pixels(index), is_rgb=is_rgb) for index in surveyed])
    widest = np.stack([ranges[..., 0].min(0), ranges[..., 1].max(0)], 1)
    return lambda index: to_rgb8(pixels(index), is_rgb=is_rgb, ranges=widest)
