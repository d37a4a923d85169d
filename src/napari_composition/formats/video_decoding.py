"""Decoding the frames of video files, with only a few files open at once."""

import os
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from threading import Lock, local
from weakref import WeakKeyDictionary

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from ..images.orientation import of_display_matrix
from .files import reading
from .video_index import VideoIndex, open_container

_RECENT = 16  # threads ask for frames slightly out of order, and going back means a seek
_MOST_OPEN = (os.cpu_count() or 1) + 8  # each thread may be part of the way through a file


class _Converter(local):
    """One a thread, as it takes longer to set up than to convert a small frame."""

    def __init__(self) -> None:
        self.own = VideoReformatter()


class _Cursor:
    """A place in a file. The file closes when its cursor is dropped."""

    def __init__(self, path: Path, start: int, stamp: int | None) -> None:
        self.frames = _decoded(path, stamp)
        self.recent: deque[av.VideoFrame] = deque(maxlen=_RECENT)
        self.next = start  # the frame after the recent ones


_CONVERTER = _Converter()
_CURSORS: "WeakKeyDictionary[VideoFile, _Cursor]" = WeakKeyDictionary()  # the latest used last
_CURSORS_LOCK = Lock()


class VideoFile:
    """Any frame of a file, as stored, from any thread. Reading them in order is quickest."""

    def __init__(self, path: Path, index: VideoIndex) -> None:
        self._path, self._index = path, index
        self._keys = [0, *index.keys]
        self._lock = Lock()

    def read(self, number: int) -> NDArray:
        """(H, W, 3) for colour and (H, W) for grey, in 16 bits if the file has more than 8."""
        with reading(self._path):
            return _pixels(self._frame(number))

    def orientation(self) -> int:
        with reading(self._path):
            matrix = self._frame(0).side_data.get("DISPLAYMATRIX")
        return of_display_matrix(np.frombuffer(bytes(matrix), np.int32)) if matrix else 1

    def _frame(self, number: int) -> av.VideoFrame:
        key = self._keys[bisect_right(self._keys, number) - 1]
        with self._lock:
            with _CURSORS_LOCK:
                at = _CURSORS.pop(self, None)
            if not at or number < at.next - len(at.recent) or key > at.next + _RECENT:
                at = _Cursor(self._path, key, self._index.keys.get(key))
            while at.next <= number:
                if (frame := next(at.frames, None)) is None:
                    raise ValueError(f"it is damaged at frame {at.next} of {self._index.count}")
                at.recent.append(frame)
                at.next += 1
            with _CURSORS_LOCK:
                _CURSORS[self] = at
                for idle in list(_CURSORS)[:-_MOST_OPEN]:
                    del _CURSORS[idle]
            return at.recent[number - at.next]


def _decoded(path: Path, start: int | None) -> Iterator[av.VideoFrame]:
    with open_container(path) as container:
        stream = container.streams.video[0]
        if start is not None:
            container.seek(start, stream=stream)
        for frame in container.decode(stream):
            if start is None or (frame.pts or 0) >= start:
                yield frame


def _pixels(frame: av.VideoFrame) -> NDArray:
    """Converted by the colour matrix and range that the frame states."""
    parts = frame.format.components
    is_grey, is_deep = len(parts) < 3 and not frame.format.has_palette, parts[0].bits > 8
    layout = (("rgb24", "rgb48le"), ("gray", "gray16le"))[is_grey][is_deep]
    converted = _CONVERTER.own.reformat(
        frame, format=layout, src_color_range=frame.color_range, threads=1
    )
    return np.ascontiguousarray(converted.to_ndarray())
