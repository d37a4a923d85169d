"""The first two stages of every task on actions: small copies, and their descriptors."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from ..descriptors import space_time
from ..descriptors.pyramid import Pyramid
from ..descriptors.space_time import CELL, STEP
from ..descriptors.stages import colouring, copies_view, descriptors_view
from ..execution.job import Job
from ..formats.video import as_video, checked, rgb_reader
from ..formats.video_files import pixel_aspect
from ..formats.video_lists import listed_videos
from ..images.item import Collection, Item
from ..images.pixels import resize, shape_with_area
from ..pipeline.inputs import IMAGES, LENGTHS
from ..pipeline.stages import Stage
from ..pipeline.values import Key, Values
from ..pipeline.views import View
from ..runs.result import Result
from .settings import AnyKind, Clips

MAX_CLIP_PIXELS = 100_000_000


def video_inputs(videos: Sequence[Any], axes: str | None) -> dict[Key, Any]:
    """The frames of all videos in one row, as the viewer shows them, and each video's length."""
    if not videos:
        raise InputError("No videos were given.")
    each = [as_video(video, axes) for video in videos]
    return {IMAGES: [item for frames in each for item in frames], LENGTHS: tuple(map(len, each))}


def reference_videos(references: Any) -> list[Any]:
    if not (videos := listed_videos(references, "avi")):
        raise InputError("No reference videos were given.")
    return videos


def split(images: Collection, lengths: tuple[int, ...]) -> list[Collection]:
    ends = np.cumsum(lengths)
    return [images[end - length : end] for end, length in zip(ends, lengths, strict=True)]


def name_of(frames: Collection, number: int) -> str:
    first = frames[0]
    if first.path:
        return (first.path if first.rate else first.path.parent).name
    name = first.stem.rpartition("_")[0]  # that of its layer or stack
    return f"video_{number:03d}" if name in ("", "frame", "image") else name


def check_lengths(inputs: Values, settings: Any) -> None:
    kind = settings.descriptors.kind
    for frames in split(inputs[IMAGES], inputs[LENGTHS]):
        checked(frames, space_time.LEAST_FRAMES[kind], f"The {kind} descriptor")


def over_frames(
    values: Values, grid: Callable[[int], NDArray | None], step: int = STEP
) -> Callable[[int], NDArray]:
    """Draws any frame of the row, from a function that gives a video's (T, H, W) grid or None."""
    starts = np.cumsum([0, *values[LENGTHS]])

    def draw(index: int) -> NDArray:
        number = int(np.searchsorted(starts, index, "right")) - 1
        if (planes := grid(number)) is None:
            return np.zeros((1, 1), np.float32)
        return planes[(index - starts[number]) // step]

    return draw


def at_full_size(grid: NDArray, frames: Collection) -> NDArray[np.float32]:
    """A (T, H, W) grid of cells, with a value for each frame and pixel."""
    planes = (resize(grid[at // STEP], frames[0].shape) for at in range(len(frames)))
    return np.fromiter(planes, np.dtype((np.float32, frames[0].shape)), len(frames))


class VideoResult(Result):
    """`images` holds the frames of all videos in a row, and `videos` those of each."""

    noun = "video"

    @property
    def videos(self) -> list[Collection]:
        return split(self.images, self.values[LENGTHS])

    @property
    def names(self) -> list[str]:
        return [name_of(frames, number) for number, frames in enumerate(self.videos)]


def copy_clips(
    job: Job,
    settings: Clips,
    images: Collection,
    lengths: tuple[int, ...],
    *,
    at_one_zoom: bool = False,
) -> list[NDArray[np.uint8]]:
    """`at_one_zoom` reduces all videos by the same factor, which the first one sets."""
    videos = split(images, lengths)
    shapes = [_shown_shape(frames[0]) for frames in videos]
    zoom = min(settings.size**2 / np.prod(shapes[0]), 1)

    def shrink(number: int) -> NDArray[np.uint8]:
        area = zoom * np.prod(shapes[number]) if at_one_zoom else settings.size**2
        frames, shape = videos[number], shape_with_area(shapes[number], area, CELL)
        if len(frames) > (most := MAX_CLIP_PIXELS // (shape[0] * shape[1])):
            raise InputError(
                f"{len(frames):,} frames are over the limit of {most:,} at this size. "
                "Cut the video into parts, or lower the setting clips.size."
            )
        read = job.call(lambda: rgb_reader(frames))
        return np.array(job.map(lambda at: resize(read(at), shape), len(frames)))

    return job.map(shrink, len(videos))


def _shown_shape(frame: Item) -> tuple[int, int]:
    """An action must look the same whatever shape a file gives its pixels."""
    height, width = frame.shape
    return height, round(width * pixel_aspect(frame)) if frame.rate else width


def _describe(job: Job, settings: AnyKind, clips: list[NDArray]) -> list[Pyramid]:
    work = partial(space_time.describe, job, kind=settings.kind)
    # One video alone is spread in parts.
    return job.spread(work, clips) if len(clips) > 1 else [work(clips[0])]


def _show_descriptors(values: Values) -> list[View]:
    pyramids = values[DESCRIPTORS]
    vectors, colours = over_frames(values, lambda at: pyramids[at].grid()), colouring(pyramids)
    return [descriptors_view(lambda index: colours(vectors(index)))]


def _show_clips(values: Values) -> list[View]:
    return [copies_view(over_frames(values, values[CLIPS].__getitem__, step=1))]


CLIPS = Stage("clips", "Working copies", copy_clips, (IMAGES, LENGTHS), _show_clips, seeded=False)
DESCRIPTORS = Stage(
    "descriptors", "Descriptors", _describe, (CLIPS,), _show_descriptors, seeded=False
)
