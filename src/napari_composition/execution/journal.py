"""Finished pieces of work, kept in a file so that a run that was killed can go on from there."""

import io
import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..common.version import VERSION

_MOST_BYTES = 900_000_000  # SQLite takes 10**9. A larger value is computed again on resuming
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
    return sha256(ascii((VERSION, parts)).encode()).digest()


class Journal:
    """An SQLite file, so that a kill loses at most the entry that was being written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reporting():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Locks often fail on the network drives of clusters, and one command owns the file.
            address = f"{path.absolute().as_uri()}?nolock=1"
            self._database = sqlite3.connect(address, uri=True, isolation_level=None)
        self._run("PRAGMA synchronous = OFF")
        self._run("CREATE TABLE IF NOT EXISTS work (key BLOB PRIMARY KEY, value BLOB)")

    def __len__(self) -> int:
        return self._run("SELECT count(*) FROM work")[0]

    def __contains__(self, key: object) -> bool:
        return self._run("SELECT 1 FROM work WHERE key = ?", digest(key)) is not None

    def __getitem__(self, key: object) -> Any:
        [data] = self._run("SELECT value FROM work WHERE key = ?", digest(key))
        with self._reporting():
            return _DataUnpickler(io.BytesIO(data)).load()

    def __setitem__(self, key: object, value: object) -> None:
        if len(data := pickle.dumps(value, 5)) <= _MOST_BYTES:
            self._run("REPLACE INTO work VALUES (?, ?)", digest(key), data)

    def close(self) -> None:
        self._database.close()

    def _run(self, statement: str, *values: bytes) -> Any:
        with self._reporting():
            return self._database.execute(statement, values).fetchone()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise InputError(f"Cannot write {self.path}: {error}.") from None
        except (sqlite3.DatabaseError, pickle.UnpicklingError) as error:
            raise InputError(f"Cannot resume: {error}. Delete {self.path}.") from None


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
