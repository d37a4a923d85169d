"""Tells videos from images, for the calls that take either."""

from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from natsort import natsorted, ns

from ..images.axes import axes_of, axes_within
from ..images.item import Collection, Item
from .files import EXTRA_SUFFIXES, IMAGE_SUFFIXES
from .intake import as_collection
from .video import is_video_file


def is_video(source: Any, axes: str | None = None) -> bool:
    """A video file, or an array of several frames, unless its axes say that they are depths."""
    if len(shape := getattr(source, "shape", ())) > 2:
        letters = axes_of(shape, axes and axes_within(axes, shape), "the array", single=True)
        return any(size > 1 and axis in "TN" for size, axis in zip(shape, letters, strict=True))
    return is_video_file(source)


def listed_videos(
    source: Any, descriptors: str | None = None, axes: str | None = None
) -> list[Any]:
    """The videos in a list or a folder, or the one video. Empty where `source` means images.

    A stack or a folder of pictures can be either, and is a video only with the AVI descriptor.
    """
    if isinstance(source, list | tuple):
        are_videos = descriptors == "avi" or any(is_video(each, axes) for each in source)
        return list(source) if are_videos else []
    if isinstance(source, str | PathLike) and (folder := Path(source).expanduser()).is_dir():
        paths = natsorted(folder.glob("[!.]*"), alg=ns.IGNORECASE)
        has_images = any(path.suffix.lower() in IMAGE_SUFFIXES | EXTRA_SUFFIXES for path in paths)
        if (files := [*filter(is_video_file, paths)]) and (descriptors == "avi" or not has_images):
            return files
    return [source] if descriptors == "avi" or is_video_file(source) else []


def separate(frames: Any) -> list[Collection]:
    """The videos in a row of frames. Those of one file, layer or folder are numbered upwards."""

    def place(item: Item) -> tuple[tuple[Any, str], int]:
        name = item.stem.rstrip("0123456789")
        origin = item.path.parent if item.path and not item.rate else item.path
        return (origin, name), int(item.stem[len(name) :] or 0)

    frames = as_collection(frames)
    steps = enumerate(pairwise(map(place, frames)), 1)
    starts = [at for at, (last, new) in steps if new[0] != last[0] or new[1] <= last[1]]
    return [frames[start:end] for start, end in pairwise([0, *starts, len(frames)])]
