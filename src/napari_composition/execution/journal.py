"""Finished pieces of work, kept in a file so that a run that was killed can go on from there."""

import io
import pickle
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from .. import __version__
from ..common.errors import InputError

_HEADER = struct.Struct("<32sQI")  # the key's hash, then the value's size and checksum
_PACKAGE = __name__.partition(".")[0]
_PLAIN = {
    "numpy": ("dtype", "ndarray"),
    "numpy._core.multiarray": ("_reconstruct", "scalar"),
    "numpy._core.numeric": ("_frombuffer",),
    "scipy.sparse._csr": ("csr_array",),
    f"{_PACKAGE}.descriptors.pyramid": ("levels_of",),
}


def digest(*parts: object) -> bytes:
    """Equal in any process for values that print alike."""
    return sha256(ascii((__version__, parts)).encode()).digest()


class Journal:
    """Only ever appended to, so a kill can spoil nothing but the last entry."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._spans: dict[bytes, tuple[int, int]] = {}
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = file = path.open("a+b")
            length, end = file.seek(0, 2), file.seek(0)
            while len(header := file.read(_HEADER.size)) == _HEADER.size:
                key, size, checksum = _HEADER.unpack(header)
                if not 0 < size <= length - file.tell() or zlib.crc32(file.read(size)) != checksum:
                    break
                end = file.tell()
                self._spans[key] = end - size, size
            file.truncate(end)

    def __len__(self) -> int:
        return len(self._spans)

    def __contains__(self, key: object) -> bool:
        return digest(key) in self._spans

    def __getitem__(self, key: object) -> Any:
        start, size = self._spans[digest(key)]
        self._file.seek(start)
        try:
            return _DataUnpickler(io.BytesIO(self._file.read(size))).load()
        except pickle.UnpicklingError as error:
            raise InputError(f"Cannot resume: {error}. Delete {self.path}.") from None

    def __setitem__(self, key: object, value: object) -> None:
        data, name = pickle.dumps(value, 5), digest(key)
        with self._writing():
            self._file.seek(0, 2)
            self._file.write(_HEADER.pack(name, len(data), zlib.crc32(data)))
            self._spans[name] = self._file.tell(), self._file.write(data)
            self._file.flush()

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from None


class _DataUnpickler(pickle.Unpickler):
    """A journal may lie in a shared folder, so it can hold arrays and records but no code."""

    def find_class(self, module: str, name: str) -> Any:
        if name in _PLAIN.get(module, ()):
            return super().find_class(module, name)
        if module.startswith(f"{_PACKAGE}.") and "__" not in module and "." not in name:
            found = super().find_class(module, name)
            if is_dataclass(found) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is no data")
