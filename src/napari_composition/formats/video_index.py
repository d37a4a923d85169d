"""Opening a video file with PyAV, and listing its frames."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av

from ..common.errors import InputError
from ..images.limits import MAX_ITEMS, MAX_PIXELS, PIXEL_LIMIT

_MISSING_SECONDS = 0.5
# PyAV 18, the last for Python 3.11, otherwise refuses a file whose title is not UTF-8.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__[:3] == "18." else {}


@dataclass(frozen=True)
class VideoIndex:
    times: list[Fraction]  # seconds from the first frame to each frame, and then to the end
    rate: Fraction  # frames a second: the mean, if they vary
    aspect: Fraction  # a stored pixel's width over its height
    keys: dict[int, int]  # the time stamp of each frame that a seek can reach

    @property
    def count(self) -> int:
        return len(self.times) - 1


class _Entry(NamedTuple):
    stamp: Any  # None if the file has none
    duration: int | None
    is_key: bool = False
    is_corrupt: bool = False
    is_hidden: bool = False


def open_container(path: Path) -> Any:
    limit = {"max_pixels": str(MAX_PIXELS)}  # a frame may be larger than the header says
    # A playlist with a video's suffix must not lead to the network.
    options = {"protocol_whitelist": "file", **limit}
    try:
        container = av.open(f"file:{path}", options=options, **_ANY_METADATA)
    except (av.InvalidDataError, av.EOFError):
        raise InputError("it is cut short, damaged, or not a video") from None
    for stream in container.streams.video:
        if stream.codec_context:
            stream.codec_context.options = dict(limit)
    return container


def read_index(path: Path, usual_rate: Fraction) -> VideoIndex:
    with open_container(path) as container:
        stream = _video_stream(container)
        entries, end = _entries(container, stream)
        shown = [entry for entry in entries if not entry.is_hidden]
        rate = _fraction(stream.guessed_rate or usual_rate)
        is_cut = _is_cut(container, stream, len(entries), max(len(entries) / float(rate), end))
        if not shown or is_cut or any(entry.is_corrupt for entry in entries):
            raise InputError(f"it is cut short or damaged; {len(shown)} frames are left")
        times, keys = [at / rate for at in range(len(shown) + 1)], {}
        if len({entry.stamp for entry in shown} - {None}) == len(shown):
            shown.sort()
            # MP4 states the track's length, but the frames' only in the order of decoding.
            length = stream.duration if container.format.name.startswith("mov") else None
            times = _times(shown, length or 0, _fraction(stream.time_base))
            if container.format.name.startswith(("mov", "matroska")):  # whose seeks are exact
                keys = {at: entry.stamp for at, entry in enumerate(shown) if at and entry.is_key}
        if not is_steady(times, rate):
            rate = len(shown) / times[-1]
        return VideoIndex(times, rate, _fraction(stream.sample_aspect_ratio or 1), keys)


def is_steady(times: list[Fraction], rate: Fraction) -> bool:
    """Whether the rate tells each time to within half a frame. Files round their time stamps."""
    return all(abs(float(time) * float(rate) - at) < 0.5 for at, time in enumerate(times))


def _video_stream(container: Any) -> Any:
    if not container.streams.video:
        raise InputError("it holds no video")
    stream = container.streams.video[0]
    if not (codec := stream.codec_context):
        raise InputError("its codec is not supported")
    if not 0 < codec.width * codec.height <= MAX_PIXELS:  # FFmpeg gives 0 past its limit
        raise InputError(f"it is cut short or damaged, or its frames are {PIXEL_LIMIT}")
    return stream


def _entries(container: Any, stream: Any) -> tuple[list[_Entry], float]:
    """One entry a frame, and the second at which all streams have ended: sound may last longer."""
    # A packet of an MPEG stream may be half an interlaced frame, or one that cannot be shown.
    must_decode = container.format.name.startswith("mpeg")
    entries, end = [], 0.0
    for packet in container.demux():
        if packet.size and packet.pts is not None:
            end = max(end, (packet.pts + (packet.duration or 1)) * float(packet.time_base))
        if packet.stream.index != stream.index:
            continue
        if must_decode:
            entries += [
                _Entry(frame.pts, None, is_corrupt=frame.is_corrupt) for frame in packet.decode()
            ]
        elif packet.size:
            flags = (packet.is_keyframe, packet.is_corrupt, packet.is_discard)
            entries.append(_Entry(packet.pts, packet.duration, *flags))
        if len(entries) > MAX_ITEMS:
            raise InputError(f"it is over the limit of {MAX_ITEMS:,} frames")
    return entries, end


def _is_cut(container: Any, stream: Any, count: int, seconds: float) -> bool:
    """Whether the header promises more than the file holds."""
    if container.format.name.startswith("mov"):
        return count < len(stream.index_entries)
    if container.format.name == "asf" and not container.duration:
        return True  # FFmpeg disowns the duration of a cut file
    if stream.frames:
        return seconds < (stream.frames - 2) * float(stream.time_base)
    return seconds < (container.duration or 0) / av.time_base - _MISSING_SECONDS


def _times(shown: list[_Entry], length: int, tick: Fraction) -> list[Fraction]:
    stamps = [entry.stamp - shown[0].stamp for entry in shown]
    last = shown[-1].duration or min((b - a for a, b in pairwise(stamps)), default=1)
    end = length if length > stamps[-1] else stamps[-1] + last
    return [stamp * tick for stamp in (*stamps, end)]


def _fraction(ratio: Any) -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator)
