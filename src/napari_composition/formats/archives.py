"""Named arrays in one NumPy archive, with a note in JSON. Nothing in it is pickled."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError

_NOTE = "note.json"


def new_archive(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)


def store(archive: zipfile.ZipFile, name: str, array: NDArray) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
        np.save(file, array, allow_pickle=False)


def write_archive(path: Path, note: Any, arrays: Mapping[str, NDArray]) -> None:
    with new_archive(path) as archive:
        archive.writestr(zipfile.ZipInfo(_NOTE), json.dumps(note))
        for name in arrays:
            store(archive, name, arrays[name])


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, NDArray]]:
    try:
        with np.load(path) as archive:
            note = dict(json.loads(archive[_NOTE]))
            return note, {name: archive[name] for name in archive if name != _NOTE}
    except (OSError, ValueError, TypeError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
