"""A file that a reader may keep. A folder can hold more files than a process can keep open."""

import io
from pathlib import Path
from typing import Any


class ReopenedFile(io.RawIOBase):
    """Open only during each read, so that its header need be parsed just once."""

    def __init__(self, path: Path) -> None:
        self._path, self._at, self._size = path, 0, path.stat().st_size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        with self._path.open("rb") as file:
            file.seek(self._at)
            self._at += (count := file.readinto(buffer))
        return count


def reopened(path: Path) -> io.BufferedReader:
    return io.BufferedReader(ReopenedFile(path))
