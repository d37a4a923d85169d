"""Where a saved run's images are. The run itself holds no absolute path, as it may be shared."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from ..common.checksums import checksum


def shareable_path(path: Path, run: Path) -> str:
    """The way from a run to a file, or its bare name if that way would give its location away."""
    path, run = path.parent.resolve() / path.name, run.resolve()
    shared = next((parent for parent in path.parents if run.is_relative_to(parent)), None)
    home = Path(os.path.expanduser("~")).resolve()  # noqa: PTH111 - Path.home() raises without one
    passes_home = shared in home.parents and path.is_relative_to(home)
    if shared is None or shared == shared.parent or passes_home:
        return path.name
    return Path(os.path.relpath(path, run)).as_posix()


def remember(checksums: Iterable[str], paths: Mapping[str, Path]) -> None:
    """Note, for this user alone, where the files of a collection are, each under its checksum."""
    note = _note(checksums)
    with suppress(OSError):  # the run is whole without it
        note.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        note.write_text(json.dumps({key: str(path) for key, path in paths.items()}))


def recall(checksums: Iterable[str]) -> dict[str, Path]:
    try:
        return {key: Path(path) for key, path in json.loads(_note(checksums).read_bytes()).items()}
    except (OSError, ValueError):
        return {}


def notes_folder() -> Path:
    return user_state_path("napari-composition", appauthor=False) / "places"


def _note(checksums: Iterable[str]) -> Path:
    name = checksum(" ".join(sorted(set(checksums))).encode())
    return notes_folder() / f"{name}.json"
