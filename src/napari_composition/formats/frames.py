"""Frames that are decoded whole, and those of animations and videos also in order."""

import math
import os
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..images.axes import Index

_RECENT = 16  # threads ask for frames slightly out of order, and going back means a seek
_MOST_OPEN = (os.cpu_count() or 1) + 8  # each thread may be part of the way through a file


@dataclass(frozen=True)
class FrameArray:
    """Indexed like an array, whose first `lead` axes count the frames that `decode` gives."""

    shape: tuple[int, ...]
    decode: Callable[[int], NDArray]
    lead: int = 0

    def __getitem__(self, index: Index) -> NDArray:
        counts, within = self.shape[: self.lead], index[self.lead :]
        numbers = np.asarray(np.arange(math.prod(counts)).reshape(counts)[index[: self.lead]])
        frames = [self.decode(int(number))[within] for number in numbers.flat]
        return np.reshape(frames, numbers.shape + frames[0].shape) if numbers.ndim else frames[0]


@dataclass
class _Cursor:
    """A place in a file. The file closes when its cursor is dropped."""

    frames: Iterator[Any]
    next: int  # the frame after the recent ones
    recent: deque = field(default_factory=lambda: deque(maxlen=_RECENT))


_CURSORS: "WeakKeyDictionary[FrameSeeker, _Cursor]" = WeakKeyDictionary()  # the latest used last
_CURSORS_LOCK = Lock()


class FrameSeeker:
    """Any frame of a file, from any thread. Reading them in order is quickest.

    `frames_from(number)` decodes from the first frame on, or from one of the `keys`.
    """

    def __init__(
        self, frames_from: Callable[[int], Iterator[Any]], keys: Sequence[int] = ()
    ) -> None:
        self._frames_from, self._keys, self._lock = frames_from, [0, *keys], Lock()

    def __call__(self, number: int) -> Any:
        key = self._keys[bisect_right(self._keys, number) - 1]
        with self._lock:
            with _CURSORS_LOCK:
                at = _CURSORS.pop(self, None)
            if not at or number < at.next - len(at.recent) or key > at.next + _RECENT:
                at = _Cursor(self._frames_from(key), key)
            while at.next <= number:
                if (frame := next(at.frames, None)) is None:
                    raise ValueError(f"it is damaged at frame {at.next}")
                at.recent.append(frame)
                at.next += 1
            with _CURSORS_LOCK:
                _CURSORS[self] = at
                for idle in list(_CURSORS)[:-_MOST_OPEN]:
                    del _CURSORS[idle]
            return at.recent[number - at.next]
