"""Reading and writing video files."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from threading import Lock, local
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from .errors import InputError
from .files import reading
from .limits import MAX_ITEMS, MAX_PIXELS, PIXEL_LIMIT
from .stack import Stack

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".ogv"}
USUAL_RATE = Fraction(25)
_RECENT = 16  # threads ask for frames slightly out of order, and going back means a seek
_MISSING_SECONDS = 0.5
_ASF_PROPERTIES, _ASF_HEADER_BYTES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"), 2**20


class _Converter(local):
    """One a thread, as it takes longer to set up than to convert a small frame."""

    def __init__(self) -> None:
        self.own = VideoReformatter()


_CONVERTER = _Converter()


def open_video(path: Path) -> Stack:
    video = VideoFile(path)
    shape, interval = (video.count, *video.shape), float(1 / video.rate)
    return Stack(shape, "TYXS"[: len(shape)], video.read, interval=interval, rate=video.rate)


class VideoFile:
    """Any frame of a file, upright, from any thread. Reading them in order is quickest."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path):
            self._container = _open(path)
            if not self._container.streams.video:
                raise ValueError("it holds no video")
            self._stream = stream = self._container.streams.video[0]
            if not stream.codec_context:
                raise ValueError("its codec is not supported")
            if not 0 < stream.width * stream.height <= MAX_PIXELS:  # FFmpeg gives 0 past its limit
                raise ValueError(f"it is cut short or damaged, or its frames are {PIXEL_LIMIT}")
            packets, end = [], 0.0  # the end is that of all streams, as sound may last longer
            for packet in filter(lambda each: each.size, self._container.demux()):
                if packet.pts is not None:
                    end = max(end, (packet.pts + (packet.duration or 1)) * packet.time_base)
                if packet.stream_index == stream.index:
                    flags = (packet.is_keyframe, packet.is_corrupt, packet.is_discard)
                    packets.append((packet.pts, *flags))
                    if len(packets) > MAX_ITEMS:
                        raise ValueError(f"it is over the limit of {MAX_ITEMS:,} frames")
            self.rate = stream.guessed_rate or USUAL_RATE
            stamps = [stamp for stamp, *_, is_discarded in packets if not is_discarded]
            self.count = len(stamps)
            if not stamps or any(packet[2] for packet in packets) or self._is_cut(end, packets):
                raise ValueError(f"it is cut short or damaged; {self.count} frames are left")
            # Only these formats stamp each frame with its time on screen, which seeking needs.
            is_stamped = self._container.format.name.startswith(("mov", "matroska"))
            self._stamps = sorted(filter(_is_known, stamps)) if is_stamped else []
            keys = {stamp for stamp, is_key, *_ in packets if is_key}
            self._keys = [0, *(at for at, stamp in enumerate(self._stamps) if stamp in keys)]
        self._lock = Lock()
        self._recent: deque[av.VideoFrame] = deque(maxlen=_RECENT)
        self._next = self.count + _RECENT  # the frame after the recent ones
        self._frames: Iterator[av.VideoFrame] = iter(())
        self.shape = self.read(0).shape

    def read(self, index: int) -> NDArray:
        """(H, W, 3) for colour and (H, W) for grey, in 16 bits if the file has more than 8."""
        with self._lock, reading(self.path):
            key = self._keys[bisect_right(self._keys, index) - 1]
            if index < self._next - len(self._recent) or key > self._next + _RECENT:
                self._rewind(key)
            while self._next <= index:
                if (frame := next(self._frames, None)) is None:
                    raise ValueError(f"it is damaged at frame {self._next} of {self.count}")
                self._recent.append(frame)
                self._next += 1
            wanted = self._recent[index - self._next]
        with reading(self.path):
            return _pixels(wanted)

    def _rewind(self, key: int) -> None:
        self._recent.clear()
        self._next = key
        if key:
            self._container.seek(start := self._stamps[key], stream=self._stream)
            frames = self._container.decode(self._stream)
            self._frames = (frame for frame in frames if (frame.pts or 0) >= start)
        else:
            self._container.close()
            self._container = _open(self.path)
            self._stream = self._container.streams.video[0]
            self._frames = self._container.decode(self._stream)

    def _is_cut(self, end: float, packets: list[tuple]) -> bool:
        """Whether the header promises more than the file holds."""
        stream, container = self._stream, self._container
        if container.format.name.startswith("mov"):
            return len(packets) < len(stream.index_entries)
        if container.format.name == "asf":  # FFmpeg disowns the duration of a cut file
            with self.path.open("rb") as file:
                properties = file.read(_ASF_HEADER_BYTES).partition(_ASF_PROPERTIES)[2]
            return int.from_bytes(properties[24:32], "little") > container.size
        held = max(len(packets) / self.rate, end)
        if stream.frames:
            return held < (stream.frames - 2) * stream.time_base
        return held < (container.duration or 0) / av.time_base - _MISSING_SECONDS


def write_video(path: Path, frames: Iterable[NDArray[np.uint8]], rate: Fraction) -> None:
    """RGB frames as H.264, which any player shows. Odd sides get one more row or column."""
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", rate, {"preset": "veryfast", "crf": "20"})
        for number, rgb in enumerate(frames):
            even = np.pad(rgb, ((0, len(rgb) % 2), (0, rgb.shape[1] % 2), (0, 0)), "edge")
            if not number:
                stream.height, stream.width = even.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
        container.mux(stream.encode())


def _open(path: Path) -> Any:
    limit = {"max_pixels": str(MAX_PIXELS)}  # a frame may be larger than the header says
    try:  # a playlist with a video's suffix must not lead to the network
        options = {"protocol_whitelist": "file", **limit}
        container = av.open(path, options=options, metadata_errors="ignore")
    except (av.InvalidDataError, av.EOFError):
        raise InputError("it is cut short, damaged, or not a video") from None
    for stream in container.streams.video:
        if stream.codec_context:
            stream.codec_context.options = dict(limit)
    return container


def _is_known(stamp: int | None) -> bool:
    return stamp is not None


def _pixels(frame: av.VideoFrame) -> NDArray:
    parts = frame.format.components
    is_grey, is_deep = len(parts) < 3 and not frame.format.has_palette, parts[0].bits > 8
    layout = (("rgb24", "rgb48le"), ("gray", "gray16le"))[is_grey][is_deep]
    pixels = _CONVERTER.own.reformat(frame, format=layout, threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(pixels, frame.rotation // 90))
