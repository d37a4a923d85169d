"""Decoding video files with PyAV."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from ..images.orientation import of_display_matrix
from ..images.stack import Stack
from ..images.units import Placement
from .frames import FrameArray, FrameSeeker
from .video_index import is_steady, open_container, read_index


def video_stack(path: Path, usual_rate: Fraction) -> Stack:
    """Pixels that are not square are kept, and the placement gives their shape."""
    index = read_index(path, usual_rate)
    frame = FrameSeeker(lambda key: _decoded(path, index.keys.get(key)), list(index.keys))
    shape = (index.count, *_pixels(frame(0)).shape)
    matrix = frame(0).side_data.get("DISPLAYMATRIX")
    return Stack(
        [FrameArray(shape, lambda number: _pixels(frame(number)), 1)],
        "TYXS"[: len(shape)],
        Placement((1.0, float(index.aspect))),
        interval=float(1 / index.rate) if is_steady(index.times, index.rate) else None,
        orientation=of_display_matrix(np.frombuffer(bytes(matrix), np.int32)) if matrix else 1,
        rate=index.rate,
    )


def _decoded(path: Path, start: int | None) -> Iterator[av.VideoFrame]:
    with open_container(path) as container:
        stream = container.streams.video[0]
        if start is not None:
            container.seek(start, stream=stream)
        for frame in container.decode(stream):
            if start is None or (frame.pts or 0) >= start:
                yield frame


def _pixels(frame: av.VideoFrame) -> NDArray:
    """RGB or grey, by the frame's own colour matrix, in 16 bits if it has more than 8."""
    parts = frame.format.components
    is_grey, is_deep = len(parts) < 3 and not frame.format.has_palette, parts[0].bits > 8
    layout = (("rgb24", "rgb48le"), ("gray", "gray16le"))[is_grey][is_deep]
    pixels = frame.to_ndarray(format=layout, src_color_range=frame.color_range, threads=1)
    return np.ascontiguousarray(pixels)
