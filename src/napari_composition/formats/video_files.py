"""Video files as stacks, and back. PyAV holds GPL codecs, so it is imported only on use."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..images.item import Collection, Item
from ..images.stack import Stack
from .files import reading

_SUFFIXES = (
    ".mp4 .m4v .mov .3gp .3g2 .avi .mkv .webm .wmv .asf .ogv .flv .mxf "
    ".mpg .mpeg .vob .mod .mts .m2ts .m2t .ts .tod"
)
VIDEO_SUFFIXES = set(_SUFFIXES.split())
USUAL_RATE = Fraction(25)
_BT709 = 1  # FFmpeg's number for that matrix, those primaries and that transfer curve


def open_video(path: Path) -> Stack:
    from .video_decoding import video_stack

    with reading(path):
        return replace(video_stack(path, USUAL_RATE), reading=partial(reading, path))


def frame_times(frames: Collection) -> list[Fraction] | None:
    """The second at which their file shows each frame, and then that at which the last ends.

    None unless they are frames of one video file, in its order.
    """
    path, numbers = frames[0].path, [item.origin.index for item in frames]
    is_one_file = all(item.rate and item.path == path for item in frames)
    if not (path and is_one_file and all(a < b for a, b in pairwise(numbers))):
        return None
    from .video_index import read_index

    with reading(path):
        times = read_index(path, USUAL_RATE).times
        return [times[number] for number in (*numbers, numbers[-1] + 1)]


def pixel_aspect(item: Item) -> float:
    """The width of a pixel over its height."""
    height, width = item.placement.scale
    return abs(width / height)


def write_video(
    path: Path,
    frames: Iterable[NDArray[np.uint8]],
    rate: Fraction,
    times: Sequence[Fraction] | None = None,
    aspect: float = 1,
) -> None:
    """RGB frames as H.264 in MP4, which any player shows. Odd sides get one more row or column.

    `times` are as `frame_times` gives them. Without them, the frames follow at the `rate`.
    """
    import av
    from av.video.reformatter import ColorRange, Colorspace

    tick = 1 / Fraction(math.lcm(*(time.denominator for time in times)) if times else rate)
    stamps = [int((time - times[0]) / tick) for time in times] if times else []
    durations = {start: end - start for start, end in pairwise(stamps)}
    # Without "file:", FFmpeg takes what comes before a colon for a protocol.
    with av.open(f"file:{path}", "w", "mp4") as container:
        # MP4 times frames in the order of decoding, which B-frames would change.
        options = {"preset": "veryfast", "crf": "20", "bf": "0"}
        stream = container.add_stream("h264", rate, options)
        codec = stream.codec_context
        codec.time_base = stream.time_base = tick
        codec.sample_aspect_ratio = Fraction(aspect).limit_denominator(1000)
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = ColorRange.MPEG

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = durations.get(packet.pts or 0, 1)
                container.mux(packet)

        for number, rgb in enumerate(frames):
            even = np.pad(rgb, ((0, len(rgb) % 2), (0, rgb.shape[1] % 2), (0, 0)), "edge")
            if not number:
                codec.height, codec.width = even.shape[:2]
            frame = av.VideoFrame.from_ndarray(even, "rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            frame.pts, frame.time_base = stamps[number] if stamps else number, tick
            encode(frame)
        encode(None)
